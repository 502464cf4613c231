package generate

import (
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
)

// gateway is Envoy, running a generated file as it is.
type gateway struct {
	t             *testing.T
	listen, admin string
}

// startGateway does not wait. The key has a variable of the user's choice.
func startGateway(t *testing.T, s *site.Site, program string, flags ...string) gateway {
	t.Helper()
	g := gateway{t, site.FreeAddr(t), site.FreeAddr(t)}
	config := generate(t, "key_env: GATE_KEY"+guardedAdmin,
		append([]string{"envoy", "--listen", g.listen, "--admin-listen", g.admin, "--upstream", s.Upstream}, flags...)...)
	process, err := stack.Start(t.Context(), stack.Command{
		Program: program,
		Args:    []string{"--config-path", "envoy.yaml", "--concurrency", "1", "--disable-hot-restart", "--log-level", "warn"},
		Env:     []string{"GATE_KEY=" + s.Keys.Filter},
		Files:   map[string][]byte{"envoy.yaml": []byte(config)},
		Listens: []string{g.listen, g.admin},
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		process.Kill()
		if t.Failed() {
			t.Log(process.Output())
		}
	})
	return g
}

func (g gateway) stat(name string) int {
	_, value, _ := strings.Cut(string(get(g.t, "http://"+g.admin+"/stats?filter=^"+name+"$")), ": ")
	n, _ := strconv.Atoi(strings.TrimSpace(value))
	return n
}

func (g gateway) awaitStat(name string, least int) {
	await(g.t, name, func() bool { return g.stat(name) >= least })
}

func (g gateway) url() string {
	g.awaitStat("listener_manager.workers_started", 1)
	return "http://" + g.listen
}

// startWithTLS returns a site whose filter port has a certificate for 127.0.0.1 and
// one name, and the flags to call it as host.
func startWithTLS(t *testing.T, certified, host string) (s *site.Site, flags []string) {
	t.Helper()
	files, err := stack.NewCertificates(t.TempDir(), certified)
	require.NoError(t, err)
	s = site.Start(t, stack.ServiceOptions{Args: []string{"--filter-tls-cert-file", files.CertFile, "--filter-tls-key-file", files.KeyFile}})
	_, port, _ := net.SplitHostPort(s.Service.FilterAddr)
	return s, []string{"--service", net.JoinHostPort(host, port), "--service-ca-file", files.CAFile}
}

func TestEnvoyWaitsForTheServiceAndFetchesItsModule(t *testing.T) {
	for _, program := range []string{"envoy-1.36", "envoy-1.40"} {
		t.Run(program, func(t *testing.T) {
			s := site.Start(t, stack.ServiceOptions{})
			s.Service.Kill()
			g := startGateway(t, s, program, "--service", s.Service.FilterAddr)
			g.awaitStat("cluster.tokengate.upstream_cx_connect_fail", 3) // by default Envoy tries twice
			s.StartReplica(s.Service.Options)
			issueUseAndRevoke(t, s, g.url())
		})
	}
}

func TestEnvoyCallsTheServiceOverTLS(t *testing.T) {
	t.Run("by address, with the module in a file", func(t *testing.T) {
		s, flags := startWithTLS(t, "other.example", "127.0.0.1")
		issueUseAndRevoke(t, s, startGateway(t, s, "envoy-1.36", append(flags, "--module", site.Module)...).url())
	})
	t.Run("by name, with the module fetched", func(t *testing.T) {
		s, flags := startWithTLS(t, "localhost", "localhost")
		issueUseAndRevoke(t, s, startGateway(t, s, "envoy-1.40", flags...).url())
	})
	t.Run("never with a certificate for another name", func(t *testing.T) {
		s, flags := startWithTLS(t, "other.example", "localhost")
		g := startGateway(t, s, "envoy-1.40", flags...)
		g.awaitStat("cluster.tokengate.ssl.fail_verify_san", 1)
		assert.Zero(t, g.stat("cluster.tokengate.ssl.handshake"))
	})
}

func TestEnvoyServesNothingWithAModuleOfAnotherChecksum(t *testing.T) {
	s := site.Start(t, stack.ServiceOptions{})
	g := startGateway(t, s, "envoy-1.40", "--service", s.Service.FilterAddr, "--sha256", strings.Repeat("0", 64))
	g.awaitStat("cluster.tokengate.upstream_rq_200", 2)
	assert.Zero(t, g.stat("listener_manager.workers_started"))
}

// A fetched module loads after Envoy has accepted its configuration, so a failure cannot stop the start.
func TestEnvoyAdmitsNothingIfAFetchedModuleHasNoKey(t *testing.T) {
	s := site.Start(t, stack.ServiceOptions{})
	s.Keys.Filter = ""
	url := startGateway(t, s, "envoy-1.40", "--service", s.Service.FilterAddr).url()
	assert.Equal(t, http.StatusServiceUnavailable, s.Status(url, ""))
}

// The filter is set up as Envoy Gateway's translator does it, but from a file.
func TestEnvoyGatewaysClusterAndFilterWorkInEnvoy(t *testing.T) {
	s, flags := startWithTLS(t, "localhost", "localhost")
	documents := site.ByKind(t, generate(t, guardedAdmin, append([]string{"envoy-gateway"}, flags...)...))
	wasm := documents["EnvoyExtensionPolicy"].Get("spec.wasm.0")
	proxy := documents["EnvoyProxy"].Get("spec")
	assert.Equal(t, wasm.Get("env.hostKeys.0").Str, proxy.Get("provider.kubernetes.envoyDeployment.container.env.0.name").Str)

	g, err := stack.StartEnvoy(t.Context(), stack.EnvoyOptions{
		Program: "envoy-1.40", FilterKey: s.Keys.Filter,
		Config: envoy.Options{Upstream: s.Upstream, Filter: wasm.Get("config").Raw, Edit: func(bootstrap map[string]any) {
			bootstrap["static_resources"].(map[string]any)["clusters"] = []any{
				envoy.UpstreamCluster(bootstrap), proxy.Get("bootstrap.jsonPatches.0.value").Value(),
			}
			delete(envoy.Plugin(bootstrap), "failure_policy")
			vm := envoy.VM(bootstrap)
			vm["environment_variables"] = map[string]any{"host_env_keys": wasm.Get("env.hostKeys").Value()}
			vm["code"] = map[string]any{"local": map[string]any{"filename": site.Module}}
		}},
	})
	require.NoError(t, err)
	t.Cleanup(g.Kill)
	issueUseAndRevoke(t, s, g.URL())
}
