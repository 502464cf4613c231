// Package e2e tests the built binary and module on real Envoy and Redis. Run
// "make test", or "make build" and then "go test".
package e2e

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
)

const (
	// eventually bounds waits for things that take milliseconds on a quiet machine.
	eventually = 30 * time.Second
	poll       = 10 * time.Millisecond
)

// envoys is the oldest and newest supported release. Every fleet has one of each.
var envoys = []string{"envoy-1.36", "envoy-1.40"}

// fleet is Redis, two replicas, and two proxies of two workers each.
type fleet struct {
	t        *testing.T
	options  fleetOptions
	keys     stack.Keys
	redis    *stack.Redis
	replicas [2]*stack.Service
	proxies  [2]*proxy
	admins   [2]*admin.Client
	turn     atomic.Uint64

	upstream      *httptest.Server
	upstreamCalls atomic.Int64
}

type fleetOptions struct {
	filter string    // more members of the filter's configuration
	leases [2]string // of the replicas
	flags  []string  // more flags of the replicas
	env    []string  // and more variables
	edit   func(bootstrap map[string]any)
	// direct leaves the relays out. They run in the test's process, so a test that is
	// busy enough would hold up the syncs until the leases end.
	direct bool
}

// proxy is an Envoy whose calls to the replicas pass through a relay.
type proxy struct {
	*stack.Envoy
	program string
	relay   *relay
	lanes   []*lane
}

func newFleet(t *testing.T, options fleetOptions) *fleet {
	t.Helper()
	f := &fleet{t: t, options: options, keys: stack.NewKeys()}
	f.redis = site.StartRedis(t, stack.RedisOptions{})
	for i := range f.replicas {
		f.startReplica(i, stack.ServiceOptions{
			Binary: site.Binary, RedisURL: f.redis.URL(), Keys: f.keys, Env: options.env,
			Args: append([]string{"--lease", cmp.Or(options.leases[i], "250ms")}, options.flags...),
		})
	}
	f.upstream = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.upstreamCalls.Add(1)
		stack.Echo().ServeHTTP(w, r)
	}))
	t.Cleanup(f.upstream.Close)

	var starts errgroup.Group
	for i, program := range envoys {
		f.proxies[i] = &proxy{program: program, relay: newRelay(t, f.replicas[0].FilterAddr, f.replicas[1].FilterAddr)}
		starts.Go(func() error { return f.startProxy(f.proxies[i]) })
	}
	require.NoError(t, starts.Wait())
	return f
}

func (f *fleet) startReplica(i int, options stack.ServiceOptions) {
	replica, err := stack.StartService(f.t.Context(), options)
	require.NoError(f.t, err)
	f.t.Cleanup(replica.Kill)
	f.replicas[i], f.admins[i] = replica, admin.NewClient(replica.AdminURL(), f.keys.Admin)
}

func (f *fleet) startProxy(p *proxy) error {
	control := p.relay.addrs
	if f.options.direct {
		control = []string{f.replicas[0].FilterAddr, f.replicas[1].FilterAddr}
	}
	started, err := stack.StartEnvoy(f.t.Context(), stack.EnvoyOptions{
		Program: p.program, Workers: 2, FilterKey: f.keys.Filter,
		Config: envoy.Options{
			Upstream: f.upstream.Listener.Addr().String(), Control: control, Module: site.Module,
			Filter: `{"cluster":"tokengate","key_env":"TOKENGATE_FILTER_KEY"` + f.options.filter + `}`,
			Edit: func(bootstrap map[string]any) {
				// Connections go to the workers in turn, so two lanes reach both.
				envoy.Listener(bootstrap)["connection_balance_config"] = map[string]any{"exact_balance": map[string]any{}}
				envoy.ConnectionManager(bootstrap)["http2_protocol_options"] = map[string]any{"allow_connect": true} // for WebSockets
				if f.options.edit != nil {
					f.options.edit(bootstrap)
				}
			},
		},
	})
	if err != nil {
		return err
	}
	f.t.Cleanup(func() {
		started.Kill()
		assert.Empty(f.t, started.FilterErrors(), p.program)
	})
	p.Envoy, p.lanes = started, nil
	for range 2 {
		l, err := dialLane(f.t, started)
		if err != nil {
			return err
		}
		p.lanes = append(p.lanes, l)
	}
	return nil
}

// lanes returns a connection to each worker of each proxy.
func (f *fleet) lanes() []*lane { return append(f.proxies[0].lanes[:2:2], f.proxies[1].lanes...) }

// admin returns the replicas in turn.
func (f *fleet) admin() *admin.Client { return f.admins[f.turn.Add(1)%2] }

func (f *fleet) login(subject string) string {
	return f.loginWith(admin.Claims{Subject: subject})
}

func (f *fleet) loginWith(claims admin.Claims) string {
	return f.issue(&admin.IssueRequest{Claims: claims}).AccessToken
}

func (f *fleet) revokedToken() string {
	token := f.login("gone")
	f.revoke(admin.RevokeRequest{Token: token})
	return token
}

func (f *fleet) issue(request *admin.IssueRequest) admin.Issued {
	issued, err := f.admin().Issue(f.t.Context(), *request)
	assert.NoError(f.t, err) // not require, as other goroutines call this
	return issued
}

func (f *fleet) revoke(request admin.RevokeRequest) admin.Revocation {
	revocation, err := f.admin().Revoke(f.t.Context(), request)
	require.NoError(f.t, err)
	return revocation
}

// expect presents a token to every worker at once.
func (f *fleet) expect(want, token string) {
	f.t.Helper()
	assert.Equal(f.t, map[string]int{want: 4}, outcomes(f.lanes(), token))
}

// await presents a token to every worker until all give the outcome, and
// requires 503 until then.
func (f *fleet) await(want, token string) {
	f.t.Helper()
	require.Eventually(f.t, func() bool {
		got := outcomes(f.lanes(), token)
		for outcome := range got {
			assert.True(f.t, outcome == want || strings.HasPrefix(outcome, "503 "), "got %s while waiting for %s", outcome, want)
		}
		return got[want] == 4
	}, eventually, poll)
}

// awaitBloom keeps the workers busy until they have made that many loads in all.
func (f *fleet) awaitBloom(loads uint64) {
	f.t.Helper()
	token := f.login("bloom")
	require.Eventually(f.t, func() bool {
		f.expect("200 bloom", token)
		return f.count("bloom_loads") >= loads
	}, eventually, poll)
}

// count sums a counter of the filter over the fleet.
func (f *fleet) count(name string) uint64 {
	return f.proxies[0].count(f.t, name) + f.proxies[1].count(f.t, name)
}

func (p *proxy) count(t *testing.T, name string) uint64 {
	t.Helper()
	return p.stat(t, "wasmcustom.tokengate_"+name+"_total")
}

func (p *proxy) stat(t *testing.T, name string) uint64 {
	t.Helper()
	stats, err := p.Stats(t.Context())
	assert.NoError(t, err)
	value, found := stats[name]
	assert.True(t, found, "Envoy has no %s", name)
	return value
}

func (f *fleet) redisClient() *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: f.redis.Addr})
	f.t.Cleanup(func() { client.Close() })
	return client
}

func (f *fleet) redisCommands() int {
	n, err := strconv.Atoi(f.redisClient().InfoMap(f.t.Context(), "stats").Item("Stats", "total_commands_processed"))
	require.NoError(f.t, err)
	return n
}

// awaitCount allows for workers that report their counters a moment later.
func (f *fleet) awaitCount(t *testing.T, name string, want uint64) {
	t.Helper()
	assert.EventuallyWithT(t, func(c *assert.CollectT) { assert.Equal(c, want, f.count(name), name) }, eventually, poll)
}
