package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

// deployment is a site with a gateway, and an outside issuer named corp.
type deployment struct {
	*site.Site
	gateway  string
	provider *providertest.Server
}

func deploy(t *testing.T) *deployment {
	t.Helper()
	provider := providertest.New(t)
	config := site.TempFile(t, "issuers:\n"+provider.YAML("corp"))
	s := site.Start(t, stack.ServiceOptions{Args: []string{"--config", config}})
	gateway := s.StartGateway(`{"cluster": "tokengate", "key_env": "TOKENGATE_FILTER_KEY", "issuers": ["local", "corp"],
		"routes": [{"prefix": "/admin", "scopes": ["admin"]}]}`)
	return &deployment{s, gateway.URL(), provider}
}

func (d *deployment) console(t *testing.T) *tab {
	t.Helper()
	return signIn(t, d.Service.AdminURL(), d.Keys.Admin)
}

func (d *deployment) issue(t *testing.T, claims admin.Claims, terms admin.Terms) admin.Issued {
	t.Helper()
	issued, err := d.Admin.Issue(t.Context(), admin.IssueRequest{Claims: claims, Terms: terms})
	require.NoError(t, err)
	return issued
}

// use returns the gateway's answer to a token.
func (d *deployment) use(token string) int { return d.Status(d.gateway, token) }

// front returns the address of a proxy that serves the admin port under a path prefix.
// It shows each request to intercept, which may delay it, or answer it and report true.
func front(t *testing.T, s *site.Site, intercept func(http.ResponseWriter, *http.Request) bool) string {
	t.Helper()
	const prefix = "/tools/tokengate"
	service := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.Service.Options.AdminListen})
	proxy := httptest.NewServer(http.StripPrefix(prefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			service.ServeHTTP(w, r)
		}
	})))
	t.Cleanup(proxy.Close)
	return proxy.URL + prefix + "/"
}
