//go:build upgrade

package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
)

// previousRelease returns the paths of its binary and its module.
func previousRelease(t *testing.T) (binary, module string) {
	t.Helper()
	script := exec.CommandContext(t.Context(), "../scripts/previous-release", "build")
	script.Stderr = os.Stderr
	printed, err := script.Output()
	require.NoError(t, err)
	dir := strings.TrimSpace(string(printed))
	return filepath.Join(dir, "tokengate"), filepath.Join(dir, "tokengate.wasm")
}

const upgradeRoutes = `,"cookie":"sid","routes":[
	{"prefix":"/limited","limits":[
		{"name":"bucket","per":"subject","rate":"8/8760h"},
		{"name":"window","per":"subject","rate":"8/8760h","algorithm":"window"}]},
	{"prefix":"/signed","issuers":["signed"],"phantom":true},
	{"prefix":"/registered","issuers":["registered"]}]`

// upgradeSite has the previous release's filter in its first proxy and this one's in its
// second, so whatever the replicas run, one of the two is a release apart from them.
type upgradeSite struct{ *outsideSite }

// newUpgradeSite starts with the previous release in both replicas.
func newUpgradeSite(t *testing.T, oldBinary, oldModule string) *upgradeSite {
	t.Helper()
	signed, registered := providertest.New(t), providertest.New(t)
	s := &upgradeSite{&outsideSite{&streamSite{backend: newStreamUpstream(t)}, map[string]*mockIssuer{
		"signed":     {Server: signed, name: "signed", mint: signed.JWT},
		"registered": {Server: registered, name: "registered", mint: registered.Opaque},
	}}}
	config := "issuers:\n" + signed.YAML("signed") + registered.IntrospectedYAML("registered", "recheck: 10m", "registered_only: true")
	upstream, nowhere := httptest.NewServer(http.HandlerFunc(s.serveUpstream)), site.FreeAddr(t)
	t.Cleanup(upstream.Close)
	route := func(bootstrap map[string]any) {
		routeStreams(t, bootstrap, s.backend, nowhere)
		assert.NoError(t, envoy.SetEndpoints(envoy.UpstreamCluster(bootstrap), upstream.Listener.Addr().String()))
	}
	s.fleet = newFleet(t, fleetOptions{
		filter: upgradeRoutes, edit: route, flags: []string{"--config", site.TempFile(t, config), "--login-url", unservedLoginPage},
	})

	// Nothing that this release has written may be left for the previous one to start from.
	for _, replica := range s.replicas {
		replica.Kill()
	}
	require.NoError(t, s.redisClient().FlushAll(t.Context()).Err())
	s.replace(0, oldBinary)
	s.replace(1, oldBinary)

	s.proxies[0].Kill()
	s.options.edit = func(bootstrap map[string]any) {
		route(bootstrap)
		envoy.Plugin(bootstrap)["vm_config"].(map[string]any)["code"] = map[string]any{"local": map[string]any{"filename": oldModule}}
	}
	require.NoError(t, s.startProxy(s.proxies[0]))

	for _, p := range s.proxies {
		s.clients = append(s.clients, newStreamClient(t, p))
	}
	for name, is := range s.issuers {
		is.entrance = entranceAt("/"+name, s.lanes())
	}
	s.await("200 first", s.login("first"))
	return s
}

// replace stops a replica gracefully, and starts a binary in its place.
func (s *upgradeSite) replace(i int, binary string) {
	s.replicas[i].Stop()
	options := s.replicas[i].Options
	options.Binary = binary
	s.startReplica(i, options)
}

// divided returns the fleet with its work divided. One replica takes what goes through
// admin, such as issuing, and the other takes callAdmin and the OAuth endpoints.
func (s *upgradeSite) divided(t *testing.T, issuing, ending int) *fleet {
	t.Helper()
	return &fleet{
		t: t, keys: s.keys, proxies: s.proxies,
		admins:   [2]*admin.Client{s.admins[issuing], s.admins[issuing]},
		replicas: [2]*stack.Service{s.replicas[ending], s.replicas[ending]},
	}
}

// serveFrom sends every call of the filters to one replica, until the test ends.
func (s *upgradeSite) serveFrom(t *testing.T, i int) {
	t.Helper()
	replica := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.replicas[i].FilterAddr})
	s.inject(func(w http.ResponseWriter, r *http.Request, _ http.Handler) { replica.ServeHTTP(w, r) })
	t.Cleanup(s.heal)
}
