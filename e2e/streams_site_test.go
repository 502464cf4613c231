package e2e

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/envoy"
)

// streamRoutes go by host, since a gRPC client cannot choose its path.
const streamRoutes = `,"cookie":"sid","routes":[
	{"prefix":"/ws","token_query":"access_token"},
	{"hosts":["staff.example"],"roles":["admin","editor"],"scopes":["write"]},
	{"hosts":["expiring.example"],"end_at_expiry":true},
	{"hosts":["limited.example"],"limits":[{"name":"calls","per":"subject","rate":"2/24h"}]},
	{"hosts":["shadow.example"],"mode":"shadow"}]`

// streamSite is a fleet in front of a streamUpstream, with a client of each proxy.
type streamSite struct {
	*fleet
	backend *streamUpstream
	clients []*streamClient
}

func newStreamSite(t *testing.T, options fleetOptions) *streamSite {
	t.Helper()
	s := &streamSite{backend: newStreamUpstream(t)}
	nowhere := site.FreeAddr(t)
	s.fleet = newFleet(t, fleetOptions{filter: streamRoutes, direct: options.direct, edit: func(bootstrap map[string]any) {
		routeStreams(t, bootstrap, s.backend, nowhere)
		if options.edit != nil {
			options.edit(bootstrap)
		}
	}})
	s.backend.logOut = func(ctx context.Context, token string) error {
		_, err := s.admin().Revoke(ctx, admin.RevokeRequest{Token: token})
		return err
	}
	for _, p := range s.proxies {
		s.clients = append(s.clients, newStreamClient(t, p))
	}
	return s
}

// routeStreams does what docs/streams.md asks of Envoy, and lifts its limits of 1,024 streams.
func routeStreams(t *testing.T, bootstrap map[string]any, backend *streamUpstream, nowhere string) {
	t.Helper()
	type object = map[string]any
	const plenty = 10_000
	web := envoy.UpstreamCluster(bootstrap)
	assert.NoError(t, envoy.SetEndpoints(web, backend.httpAddr))
	web["circuit_breakers"] = object{"thresholds": []any{object{"max_connections": plenty, "max_pending_requests": plenty, "max_requests": plenty}}}

	resources := bootstrap["static_resources"].(object)
	for name, addr := range map[string]string{"grpc": backend.grpcAddr, "dead": nowhere} {
		cluster := object{
			"name": name, "load_assignment": object{"cluster_name": name, "endpoints": []any{object{}}},
			"circuit_breakers":                 web["circuit_breakers"],
			"typed_extension_protocol_options": protocol("http2_protocol_options", object{}),
		}
		assert.NoError(t, envoy.SetEndpoints(cluster, addr))
		resources["clusters"] = append(resources["clusters"].([]any), cluster)
	}

	route := func(prefix, cluster string) object {
		return object{"match": object{"prefix": prefix}, "route": object{"cluster": cluster, "timeout": "0s"}}
	}
	manager := envoy.ConnectionManager(bootstrap)
	manager["http2_protocol_options"].(object)["max_concurrent_streams"] = plenty
	manager["route_config"].(object)["virtual_hosts"] = []any{
		object{"name": "dead", "domains": []any{"dead.example"}, "routes": []any{route("/", "dead")}},
		object{"name": "live", "domains": []any{"*"}, "routes": []any{route("/grpc.", "grpc"), route("/", web["name"].(string))}},
	}
}

// open starts a stream, which lasts no longer than the test.
func (s *streamSite) open(t *testing.T, c *streamClient, kind streamKind, request flowRequest) *flow {
	t.Helper()
	f := &flow{flowRequest: request, name: kind.name + " on " + c.program, duplex: kind.duplex, down: newFlowEnd(), up: newFlowEnd()}
	f.host, f.path, f.beat = cmp.Or(f.host, "app.example"), cmp.Or(f.path, "/"), cmp.Or(f.beat, 50*time.Millisecond)
	f.header = map[string]string{flowHeader: rand.Text()}
	maps.Copy(f.header, request.header)
	if f.token != "" {
		f.header["authorization"] = "Bearer " + f.token
	}
	s.backend.flows.Store(f.header[flowHeader], f)
	go func() { f.down.end(kind.run(t.Context(), c, f)) }()
	return f
}

// openEach starts a stream of each kind on each proxy.
func (s *streamSite) openEach(t *testing.T, kinds []streamKind, request flowRequest) (all flows) {
	t.Helper()
	for _, c := range s.clients {
		for _, kind := range kinds {
			all = append(all, s.open(t, c, kind, request))
		}
	}
	return all
}

// openAll returns flowing streams of every kind.
func (s *streamSite) openAll(t *testing.T, request flowRequest) flows {
	t.Helper()
	all := s.openEach(t, slices.Concat(webSocketKinds, eventKinds, grpcKinds), request)
	all.requireFlowing(t)
	return all
}

func (s *streamSite) revoking(token string) func() {
	return func() { s.revoke(admin.RevokeRequest{Token: token}) }
}

// runTogether overlaps subtests' waits, which t.Parallel would do only for one to a core.
func runTogether(t *testing.T, subtests map[string]func(*testing.T)) {
	t.Helper()
	var running sync.WaitGroup
	for name, subtest := range subtests {
		running.Go(func() { t.Run(name, subtest) })
	}
	running.Wait()
}
