package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

// deployWell returns a site, and a user of it about whose settings doctor has nothing to say.
func deployWell(t *testing.T) (*site.Site, user) {
	t.Helper()
	s := site.Start(t, stack.ServiceOptions{})
	return s, newPatient(t).with("TOKENGATE_ADMIN_LISTEN="+s.Service.Options.AdminListen, "TOKENGATE_ADMIN_KEY="+s.Keys.Admin)
}

func (u user) leftNoSession(replica *stack.Service) {
	u.t.Helper()
	assert.Equal(u.t, "Found no live session.\n", u.ok("sessions --subject tokengate-doctor --url", replica.AdminURL()))
}

func TestDoctorTriesARealGateway(t *testing.T) {
	s, u := deployWell(t)
	upstream := httptest.NewServer(stack.Echo())
	defer upstream.Close()
	s.Upstream = upstream.Listener.Addr().String()
	gateway := s.StartGateway(`{"cluster": "tokengate", "key_env": "TOKENGATE_FILTER_KEY", "routes": [
		{"prefix": "/open", "auth": "none"}, {"prefix": "/strict", "scopes": ["read"], "roles": ["ops"], "audience": ["api"]}]}`).URL()

	assert.Regexp(t, `gateway +ok +no token got 401 missing, a new one got 200, and once revoked it got 401 revoked`, u.ok("doctor --strict --gateway", gateway))
	assert.Regexp(t, `gateway +ok`, u.ok("doctor --remote --url "+s.Service.AdminURL()+" --gateway", gateway))
	u.finds("gateway_unprotected", "--gateway", gateway+"/open")
	assert.Contains(t, u.finds("gateway_refuses", "--scope read --roles ops --gateway", gateway+"/strict"), "--audience")
	assert.Contains(t, u.finds("gateway_refuses", "--audience api --roles ops --gateway", gateway+"/strict"), "--scope")
	assert.Contains(t, u.finds("gateway_refuses", "--audience api --scope read --gateway", gateway+"/strict"), "--roles")
	u.finds("", "--audience api --scope read --roles ops --gateway", gateway+"/strict")
	u.finds("gateway_unreachable", "--gateway", "http://"+site.FreeAddr(t))
	u.finds("gateway_no_session", "--url http://"+site.FreeAddr(t)+" --gateway", gateway)
	u.fails(2, "--gateway must start with", "doctor --gateway localhost:8080")

	elsewhere := s.StartReplica(stack.ServiceOptions{Args: []string{"--namespace", "auth:token:other"}})
	assert.Contains(t, u.finds("gateway_refuses", "--url "+elsewhere.AdminURL()+" --gateway", gateway), "another Redis or --namespace")

	upstream.Close()
	u.finds("gateway_upstream", "--gateway", gateway)

	// The proxy loses its replica, which comes back with another filter key.
	survivor := s.StartReplica(stack.ServiceOptions{})
	u = u.with("TOKENGATE_URL=" + survivor.AdminURL())
	s.Service.Kill()
	assert.Contains(t, u.finds("gateway_refuses", "--gateway", gateway), "cannot reach the service")
	s.Keys.Filter = "another-key"
	s.StartReplica(s.Service.Options)
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Contains(t, u.run("doctor --gateway", gateway).stdout, "503 filter_key_rejected.\n  Fix: Give the proxy a key")
	}, eventually, poll)
	u.leftNoSession(survivor)
}

// gatewayThat asks for a token as the filter does, and leaves the rest to a handler.
func gatewayThat(t *testing.T, admit http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			admit(w, r)
			return
		}
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.WriteString(w, `{"reason": "missing"}`)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestDoctorsTokenFollowsNoRedirectAndOutlivesNoInterrupt(t *testing.T) {
	s, u := deployWell(t)
	var followed atomic.Bool
	target := gatewayThat(t, func(http.ResponseWriter, *http.Request) { followed.Store(true) })
	u.finds("gateway_admits_revoked", "--gateway", gatewayThat(t, http.RedirectHandler(target, http.StatusTemporaryRedirect).ServeHTTP))
	assert.False(t, followed.Load())

	var holding atomic.Bool
	doctor := u.command("doctor --gateway", gatewayThat(t, func(_ http.ResponseWriter, r *http.Request) {
		holding.Store(true)
		<-r.Context().Done()
	}))
	require.NoError(t, doctor.Start())
	require.Eventually(t, holding.Load, eventually, poll)
	require.NoError(t, doctor.Process.Signal(os.Interrupt))
	assert.EqualError(t, doctor.Wait(), "exit status 130")
	u.leftNoSession(s.Service)
}
