package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
)

// seenAuthorization is where the upstream repeats the header that Echo hides.
const seenAuthorization = "x-seen-authorization"

type providerClaims = providertest.Claims

// outsideSite is a fleet with several outside issuers. Tests that break, flood or
// wholly revoke an issuer have one to themselves.
type outsideSite struct {
	*streamSite
	issuers map[string]*mockIssuer
}

// mockIssuer is a provider, and the route that takes only its tokens.
type mockIssuer struct {
	*providertest.Server
	entrance
	name string
	mint func(providerClaims) string // a JWT or, if it is introspected, an opaque token
}

// entrance is one route, on every worker.
type entrance []*lane

func newOutsideSite(t *testing.T) *outsideSite {
	t.Helper()
	s := &outsideSite{&streamSite{backend: newStreamUpstream(t)}, map[string]*mockIssuer{}}
	config := "issuers:\n"
	routes := []string{
		`{"prefix":"/phantom","issuers":["local","corp","legacy"],"phantom":true}`,
		`{"prefix":"/unreachable","issuers":["unreachable"]}`,
	}
	add := func(name string) *mockIssuer {
		s.issuers[name] = &mockIssuer{Server: providertest.New(t), name: name}
		routes = append(routes, fmt.Sprintf(`{"prefix":"/%s","issuers":[%[1]q]}`, name))
		return s.issuers[name]
	}
	for name, settings := range map[string][]string{
		"corp": nil, "signed": nil, "keyless": nil, "operated": nil,
		"rotating": {"recheck: 500ms"},
	} {
		is := add(name)
		is.mint, config = is.JWT, config+is.YAML(name, settings...)
	}
	for name, settings := range map[string][]string{
		"legacy": nil, "introspected": nil,
		"crowded":    {"recheck: 10m", "timeout: 5s"},
		"flooded":    {"recheck: " + floodRecheck.String(), fmt.Sprintf("rate: %d/1s", floodRate)},
		"registered": {"recheck: 10m", "registered_only: true"},
		"flaky":      {"recheck: 10m", "timeout: 2s"},
	} {
		is := add(name)
		is.mint, config = is.Opaque, config+is.IntrospectedYAML(name, settings...)
	}
	s.issuers["corp"].AddKey(ellipticKey, providertest.ES256)
	s.issuers["keyless"].SetMode(providertest.Down)
	nowhere := site.FreeAddr(t)
	config += fmt.Sprintf("  - {name: unreachable, introspection: {url: 'http://%s/introspect'}}\n", nowhere)

	upstream := httptest.NewServer(http.HandlerFunc(s.serveUpstream))
	t.Cleanup(upstream.Close)
	s.fleet = newOutsideFleet(t, config, fleetOptions{
		filter: `,"issuers":["local","corp","legacy"],"routes":[` + strings.Join(routes, ",") + `]`,
		edit: func(bootstrap map[string]any) {
			routeStreams(t, bootstrap, s.backend, nowhere)
			assert.NoError(t, envoy.SetEndpoints(envoy.UpstreamCluster(bootstrap), upstream.Listener.Addr().String()))
		},
	})
	for _, p := range s.proxies {
		s.clients = append(s.clients, newStreamClient(t, p))
	}
	for name, is := range s.issuers {
		is.entrance = entranceAt("/"+name, s.lanes())
	}
	return s
}

// newOutsideFleet gives the replicas a configuration file. Its workers have their Bloom filters.
func newOutsideFleet(t *testing.T, config string, options fleetOptions) *fleet {
	t.Helper()
	options.flags = []string{"--config", site.TempFile(t, config)}
	f := newFleet(t, options)
	f.awaitBloom(uint64(len(f.lanes())))
	return f
}

func (s *outsideSite) serveUpstream(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get(flowHeader) != "" {
		s.backend.ServeHTTP(w, r)
		return
	}
	r.Header.Set(seenAuthorization, r.Header.Get("Authorization"))
	stack.Echo().ServeHTTP(w, r)
}

func entranceAt(path string, lanes []*lane) (e entrance) {
	for _, l := range lanes {
		e = append(e, &lane{l.client, l.url + path, l.ctx})
	}
	return e
}

func (e entrance) expect(t *testing.T, want, token string) {
	t.Helper()
	assert.Equal(t, map[string]int{want: len(e)}, outcomes(e, token))
}

// await presents a token until every worker gives the outcome. Only one other may come first.
func (e entrance) await(t *testing.T, want, meanwhile, token string) {
	t.Helper()
	require.Eventually(t, func() bool {
		got := outcomes(e, token)
		assert.Equal(t, len(e), got[want]+got[meanwhile], "got %v while waiting for %s", got, want)
		return got[want] == len(e)
	}, eventually, 5*poll, "never got %s", want)
}

// identity returns the identity headers that a token gives the upstream.
func (e entrance) identity(t *testing.T, token string) map[string]string {
	t.Helper()
	r := e[0].send(e[0].request(nil, "Bearer "+token))
	require.Equal(t, http.StatusOK, r.status, r.String())
	found := map[string]string{}
	for name, values := range r.Headers {
		if claim, ok := strings.CutPrefix(name, "x-auth-"); ok {
			found[claim] = strings.Join(values, "+")
		}
	}
	return found
}
