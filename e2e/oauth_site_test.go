package e2e

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

// Neither is ever called: a browser stops at a redirect that leaves the site.
const (
	webCallback    = "https://app.example/callback"
	mobileCallback = "com.example.app:/callback"
)

const apiAudience = "https://api.example"

// TestOAuthInterop tries tokengate with clients that others wrote. They share
// one fleet, which takes longer to start than most of them take to run.
func TestOAuthInterop(t *testing.T) {
	s := newOAuthSite(t)
	t.Run("example web app", s.testExampleWebApp)
	t.Run("example mobile app", s.testExampleMobileApp)
	t.Run("x-oauth2", s.testGoOAuth2)
	t.Run("Authlib", s.testAuthlib)
	t.Run("jwt_authn", s.testJWTAuthn)
}

// oauthSite is a fleet with a load balancer as its issuer, and examples/login
// as its login page.
type oauthSite struct {
	fleet    *fleet
	issuer   string
	loginURL string
	password string // of alice and bob
	metadata struct {
		Authorize string `json:"authorization_endpoint"`
		Token     string `json:"token_endpoint"`
		JWKS      string `json:"jwks_uri"`
	}
}

func newOAuthSite(t *testing.T) *oauthSite {
	t.Helper()
	balancer := httptest.NewUnstartedServer(nil)
	t.Cleanup(balancer.Close)
	loginAddr := site.FreeAddr(t)
	s := &oauthSite{issuer: "http://" + balancer.Listener.Addr().String(), loginURL: "http://" + loginAddr, password: rand.Text()}

	sessionKey := "TOKENGATE_SESSION_KEY=" + rand.Text() + rand.Text()
	s.fleet = newFleet(t, fleetOptions{
		filter: `,"cookie":"sid"`,
		flags:  []string{"--issuer", s.issuer, "--login-url", s.loginURL + "/oauth"},
		env:    []string{sessionKey},
	})
	var turn atomic.Uint64
	balancer.Config.Handler = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: s.fleet.replicas[turn.Add(1)%2].Options.Listen})
	}}
	balancer.Start()
	callJSON(t, http.MethodGet, s.issuer+"/.well-known/oauth-authorization-server", "", "", &s.metadata)

	login, err := stack.Start(t.Context(), stack.Command{
		Program: buildLoginExample(t),
		Args:    []string{"-listen", loginAddr, "-tokengate", s.fleet.replicas[0].AdminURL(), "-app", s.fleet.proxies[0].URL()},
		Env:     []string{sessionKey, "DEMO_PASSWORD=" + s.password},
		Listens: []string{loginAddr},
		Ready:   stack.AnswersOK(s.loginURL + "/login"),
	})
	require.NoError(t, err)
	t.Cleanup(login.Kill)
	return s
}

func buildLoginExample(t *testing.T) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "login")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", program, "../examples/login").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return program
}

// register adds a client that may ask for "read write", and returns its secret.
func (s *oauthSite) register(t *testing.T, settings admin.ClientSettings) string {
	t.Helper()
	settings.Scope = "read write"
	client, err := s.fleet.admin().CreateClient(t.Context(), settings)
	require.NoError(t, err)
	return client.ClientSecret
}

func machineClient(id string) admin.ClientSettings {
	return admin.ClientSettings{ClientID: id, GrantTypes: []string{"client_credentials"}}
}

func appClient(id, callback string, public bool) admin.ClientSettings {
	return admin.ClientSettings{
		ClientID: id, GrantTypes: []string{"authorization_code", "refresh_token"}, RedirectURIs: []string{callback}, Public: public,
	}
}

// expect is the fleet's, but fails the subtest.
func (s *oauthSite) expect(t *testing.T, want, token string) {
	t.Helper()
	assert.Equal(t, map[string]int{want: 4}, outcomes(s.fleet.lanes(), token))
}
