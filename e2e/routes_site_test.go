package e2e

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/envoy"
)

// routeSite is a fleet whose Envoys leave paths as they come, in front of a recorder.
type routeSite struct {
	*fleet
	recorder *recorder
	clients  []*wireClient
}

func newRouteSite(t *testing.T, filter string) *routeSite {
	t.Helper()
	s := &routeSite{recorder: newRecorder(t)}
	s.fleet = newFleet(t, fleetOptions{filter: filter, edit: func(bootstrap map[string]any) {
		permissive(bootstrap)
		manager := envoy.ConnectionManager(bootstrap)
		manager["normalize_path"], manager["merge_slashes"], manager["path_with_escaped_slashes_action"] = false, false, "KEEP_UNCHANGED"
		manager["delayed_close_timeout"] = "0s" // or each protocol error takes a second
		format := manager["access_log"].([]any)[0].(map[string]any)
		for _, key := range []string{"typed_config", "log_format", "json_format"} {
			format = format[key].(map[string]any)
		}
		// As Envoy's default format does, which keeps the query.
		format["path"], format["mark"] = "%REQ(X-ENVOY-ORIGINAL-PATH?:PATH)%", "%REQ(X-MARK)%"
		assert.NoError(t, envoy.SetEndpoints(envoy.UpstreamCluster(bootstrap), s.recorder.addr))
	}})
	s.clients = s.wireClients()
	return s
}

// routeCase is a request and its outcome, as reply.String gives it.
type routeCase struct {
	want    string
	request verbatim
}

// check sends each request to both proxies over both protocols.
func (s *routeSite) check(t *testing.T, cases []routeCase) {
	t.Helper()
	for _, c := range cases {
		s.each(t, c.want, c.request, func(*reply) {})
	}
}

func (s *routeSite) each(t *testing.T, want string, request verbatim, inspect func(*reply)) {
	t.Helper()
	for _, client := range s.clients {
		before := s.recorder.arrivals.Load()
		r := client.send(request)
		if assert.Equal(t, want, r.String(), "%v: %q", client, request) {
			assert.Equal(t, r.status == http.StatusOK, s.recorder.arrivals.Load() > before, "%v: %q reached the upstream", client, request)
			inspect(r)
		}
	}
}

type accessLogLine struct{ Path, Reason, Mode string }

// expectLogged is each, and also checks the line that the access log has for each request.
func (s *routeSite) expectLogged(t *testing.T, want string, request verbatim, line accessLogLine, inspect func(*reply)) {
	t.Helper()
	mark := rand.Text()
	s.each(t, want, request.with("X-Mark: "+mark), inspect)
	for _, p := range s.proxies {
		assert.Equal(t, []accessLogLine{line, line}, p.awaitLogged(t, mark, 2), p.program)
	}
}

func (p *proxy) awaitLogged(t *testing.T, mark string, n int) (lines []accessLogLine) {
	t.Helper()
	require.Eventually(t, func() bool { return strings.Count(p.Output(), mark) >= n && strings.HasSuffix(p.Output(), "\n") }, eventually, poll)
	for text := range strings.Lines(p.Output()) {
		if strings.Contains(text, mark) {
			var line accessLogLine
			require.NoError(t, json.Unmarshal([]byte(text), &line))
			lines = append(lines, line)
		}
	}
	return lines
}

func (s *routeSite) expectShadowed(t *testing.T, want, reason string, request verbatim) {
	t.Helper()
	s.expectLogged(t, want, request, accessLogLine{request.target, reason, "shadow"}, func(r *reply) {
		for _, name := range []string{"Ratelimit", "Retry-After", "Www-Authenticate"} {
			assert.NotContains(t, r.header, name)
		}
	})
	s.awaitCount(t, "shadow_"+reason, uint64(len(s.clients)))
}
