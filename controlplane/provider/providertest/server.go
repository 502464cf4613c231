// Package providertest is an identity provider on loopback, for tests.
package providertest

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/provider"
)

// What tokens say unless a test chooses otherwise.
const (
	Audience       = "api"
	Subject        = "alice"
	Client         = "web" // also the audience of logout tokens
	EventsAudience = "tokengate"
	FirstKey       = "k1" // the RS256 key that a Server starts with
)

// The client that may introspect. Its secret needs form-encoding.
const (
	ClientID     = "gateway"
	ClientSecret = "s3cret: +/%"
)

// Endpoint is a path of the Server.
type Endpoint string

// The endpoints.
const (
	Discovery     Endpoint = "/.well-known/openid-configuration"
	JWKS          Endpoint = "/jwks"
	Introspection Endpoint = "/introspect"
)

// Server is a provider. It is safe for concurrent use, and stops when the test ends.
type Server struct {
	URL        string // also its issuer
	SecretFile string // holds ClientSecret

	stopped chan struct{}

	mu      sync.Mutex
	keys    map[string]*key
	current string
	answers map[string]Claims
	calls   []Call
	faults  faults
}

// New starts a Server.
func New(tb testing.TB) *Server {
	tb.Helper()
	s := &Server{
		SecretFile: filepath.Join(tb.TempDir(), "client-secret"),
		stopped:    make(chan struct{}), keys: map[string]*key{}, answers: map[string]Claims{},
	}
	require.NoError(tb, os.WriteFile(s.SecretFile, []byte(ClientSecret+"\n"), 0o600))
	s.AddKey(FirstKey, RS256)
	server := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.URL = "http://" + server.Listener.Addr().String()
	server.Start()
	tb.Cleanup(func() {
		close(s.stopped)
		server.Close()
	})
	return s
}

// Config describes the Server as an issuer of JWTs, logout tokens and events.
func (s *Server) Config(name string) provider.Config {
	return provider.Config{
		Name: name, Issuers: []string{s.URL}, Audience: []string{Audience},
		LogoutAudience: []string{Client}, EventsAudience: []string{EventsAudience},
	}
}

// IntrospectedConfig is Config for an issuer that is asked about every token.
func (s *Server) IntrospectedConfig(name string) provider.Config {
	config := s.Config(name)
	config.Introspection = provider.Introspection{URL: s.URL + string(Introspection), ClientID: ClientID, ClientSecretFile: s.SecretFile}
	return config
}

// YAML is Config as an item to put under "issuers:", with further lines such as "recheck: 1s".
func (s *Server) YAML(name string, lines ...string) string {
	item := fmt.Appendf(nil, "  - name: %s\n    issuer: %s\n    audience: [%s]\n    logout_audience: [%s]\n    events_audience: [%s]\n",
		name, s.URL, Audience, Client, EventsAudience)
	for _, line := range lines {
		item = fmt.Appendf(item, "    %s\n", line)
	}
	return string(item)
}

// IntrospectedYAML is YAML for IntrospectedConfig.
func (s *Server) IntrospectedYAML(name string, lines ...string) string {
	endpoint := fmt.Sprintf("introspection: {url: %q, client_id: %s, client_secret_file: %q}", s.URL+string(Introspection), ClientID, s.SecretFile)
	return s.YAML(name, append([]string{endpoint}, lines...)...)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	s.mu.Lock()
	faults := s.faults
	s.mu.Unlock()
	// The answer is settled before the call shows, so that a test can overtake a held one.
	status, body := s.answer(r, faults.mode)
	s.record(Endpoint(r.URL.Path), r.PostFormValue("token"))
	if faults.wait(r.Context(), s.stopped) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write(body) //nolint:gosec // JSON for a test, never a page
	}
}

func (s *Server) answer(r *http.Request, mode Mode) (status int, body []byte) {
	switch endpoint := Endpoint(r.URL.Path); {
	case mode == Down:
		return http.StatusServiceUnavailable, nil
	case mode == Nonsense:
		return http.StatusOK, []byte("<html>Back soon</html>")
	case endpoint == Discovery:
		return http.StatusOK, encode(Claims{"issuer": s.URL, "jwks_uri": s.URL + string(JWKS)})
	case endpoint == JWKS && mode == EmptyJWKS:
		return http.StatusOK, []byte(`{"keys":[]}`)
	case endpoint == JWKS:
		return http.StatusOK, s.KeySet()
	case endpoint == Introspection:
		return s.introspect(r)
	default:
		return http.StatusNotFound, nil
	}
}

func encode(value any) []byte { return must(json.Marshal(value, json.Deterministic(true))) }

// must panics, as the failure may be outside the test's own goroutine.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
