package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/shared/wire"
)

// Over 8760 hours, nothing refills during a test.
const limitedRoutes = `
	{"prefix": "/bucket-100", "limits": [{"name": "b100", "per": "subject", "rate": "100/8760h"}]},
	{"prefix": "/bucket-30", "limits": [{"name": "b30", "per": "subject", "rate": "30/8760h"}]},
	{"prefix": "/window-100", "limits": [{"name": "w100", "per": "subject", "rate": "100/8760h", "algorithm": "window"}]},
	{"prefix": "/window-30", "limits": [{"name": "w30", "per": "subject", "rate": "30/8760h", "algorithm": "window"}]},
	{"prefix": "/bucket-fast", "limits": [{"name": "bfast", "per": "subject", "rate": "100/1s"}]},
	{"prefix": "/window-fast", "limits": [{"name": "wfast", "per": "subject", "rate": "100/1s", "algorithm": "window"}]},
	{"prefix": "/bucket-hourly", "limits": [{"name": "bhour", "per": "subject", "rate": "3/1h"}]},
	{"prefix": "/window-hourly", "limits": [{"name": "whour", "per": "subject", "rate": "3/1h", "algorithm": "window"}]},
	{"prefix": "/bucket-brief", "limits": [{"name": "bbrief", "per": "subject", "rate": "1/1500ms"}]},
	{"prefix": "/window-brief", "limits": [{"name": "wbrief", "per": "subject", "rate": "1/1500ms", "algorithm": "window"}]},
	{"prefix": "/subject", "limits": [{"name": "subject", "per": "subject", "rate": "1/8760h"}]},
	{"prefix": "/scoped", "scopes": ["admin"], "limits": [{"name": "subject", "per": "subject", "rate": "1/8760h"}]},
	{"prefix": "/client", "limits": [{"name": "client", "per": "client", "rate": "1/8760h"}]},
	{"prefix": "/token", "limits": [{"name": "token", "per": "token", "rate": "1/8760h"}]},
	{"prefix": "/address", "limits": [{"name": "address", "per": "ip", "trusted_hops": 1, "rate": "30/8760h"}]},
	{"prefix": "/plans", "limits": [{"name": "plans", "per": "subject", "rate": "2/8760h",
		"plans": {"pro": {"rate": "5/8760h"}, "équipe": {"rate": "1/8760h", "burst": 7}}}]},
	{"prefix": "/preflight", "limits": [{"name": "preflight", "per": "ip", "rate": "1/8760h"}]},
	{"prefix": "/both", "limits": [{"name": "subject", "per": "subject", "rate": "1/8760h"},
		{"name": "bhour", "per": "subject", "rate": "3/1h"}]},
	{"prefix": "/roomy", "limits": [{"name": "roomy", "per": "subject", "rate": "1000000/1s"}]},
	{"prefix": "/lenient", "limits": [{"name": "lenient", "per": "subject", "rate": "1/8760h", "on_error": "allow"}]},
	{"prefix": "/flood", "limits": [{"name": "flood", "per": "ip", "trusted_hops": 1, "rate": "1000/8760h"}]}`

// limited is a fleet with a third proxy, and a Redis of its own for the counts.
type limited struct {
	*fleet
	cache   *stack.Redis
	three   []*proxy
	workers []*lane // to each of their workers, and then to each proxy over HTTP/1.1
}

func TestLimits(t *testing.T) {
	f := &limited{cache: site.StartRedis(t, stack.RedisOptions{})}
	f.fleet = newFleet(t, fleetOptions{
		filter: `,"allowed_origins":["https://friend.example"],"routes":[` + addressRoutes() + limitedRoutes + `]`,
		flags:  []string{"--cache-redis", f.cache.URL()},
		edit:   withAddressSettings,
	})
	third := &proxy{program: envoys[1], relay: newRelay(t, f.replicas[0].FilterAddr, f.replicas[1].FilterAddr)}
	require.NoError(t, f.startProxy(third))
	f.three = []*proxy{f.proxies[0], f.proxies[1], third}
	f.workers = slices.Concat(f.lanes(), third.lanes)
	for _, p := range f.three {
		f.workers = append(f.workers, newLane(t, p.Envoy, false))
	}

	t.Run("a burst gets most of the limit and never more", f.testBursts)
	t.Run("steady pressure gets no more than the rate", f.testRates)
	t.Run("each subject, client, session and address has its count", f.testAccounts)
	t.Run("a plan sets the rate", f.testPlans)
	t.Run("responses say what is left", f.testQuotaHeaders)
	t.Run("knocking at one limit does not drain another", f.testSeveralLimits)
	t.Run("preflights count, and browsers can read a 429", f.testBrowsers)
	t.Run("Retry-After is long enough", f.testRetryAfter)
	t.Run("busy and knocking clients cause few calls", f.testCalls)
	t.Run("clients may leave while they wait", f.testLeavers)
	t.Run("a client cannot choose its address", f.testAddresses)
	t.Run("a flood of addresses is bounded", f.testAddressFlood)
	t.Run("an outage of the counts stops only what denies", f.testCacheOutages)
}

// newcomer returns the token of a subject that has used nothing.
func (f *limited) newcomer() string { return f.login(fmt.Sprint("user", f.turn.Add(1))) }

func (l *lane) requestFor(path, token string) *http.Request {
	request := l.request(nil, "Bearer "+token)
	request.Method, request.URL.Path = http.MethodGet, path
	return request
}

func (l *lane) visit(path, token string) *reply { return l.send(l.requestFor(path, token)) }

// verdict is String with no subject.
func (r *reply) verdict() string {
	if r.status == http.StatusOK {
		return admitted
	}
	return r.String()
}

const admitted, limitedOut = "200", "429 rate_limited"

// burst is so many requests, dealt out over the lanes.
type burst struct {
	requests int
	lanes    []*lane
	atOnce   bool
}

// admittedOf sends the bursts in turn, and requires 429 for what is not admitted.
func admittedOf(t *testing.T, send func(*lane) *reply, bursts ...burst) int {
	t.Helper()
	var all tally
	for _, b := range bursts {
		for i := range b.requests {
			all.Go(func() { all.add(send(b.lanes[i%len(b.lanes)]).verdict()) })
			if !b.atOnce {
				all.Wait()
			}
		}
		all.Wait()
	}
	assertOnly(t, all.result(), admitted, limitedOut)
	return all.result()[admitted]
}

func visiting(path, token string) func(*lane) *reply {
	return func(l *lane) *reply { return l.visit(path, token) }
}

func (f *limited) testBursts(t *testing.T) {
	for _, algorithm := range []string{"bucket", "window"} {
		for limit, least := range map[int]int{100: 90, 30: 24} {
			all, one := f.workers, f.workers[:1]
			for shape, bursts := range map[string][]burst{
				"at once":                    {{3 * limit, all, true}},
				"in turn":                    {{3 * limit, all, false}},
				"just the limit, at once":    {{limit, all, true}},
				"just the limit, in turn":    {{limit, all, false}},
				"all to one":                 {{3 * limit, one, false}},
				"spread, then all to one":    {{limit * 2 / 3, all, false}, {2 * limit, one, false}},
				"a worker each, and onwards": {{limit / 3, all[:1], false}, {limit / 3, all[2:3], false}, {limit / 3, all[4:5], false}, {limit, all[1:2], false}},
			} {
				path, before := fmt.Sprintf("/%s-%d", algorithm, limit), f.upstreamCalls.Load()
				got := admittedOf(t, visiting(path, f.newcomer()), bursts...)
				t.Logf("%s, %s: %d admitted", path, shape, got)
				assert.LessOrEqual(t, got, limit, "%s, %s", path, shape)
				assert.GreaterOrEqual(t, got, least, "%s, %s", path, shape)
				assert.EqualValues(t, got, f.upstreamCalls.Load()-before)
			}
		}
	}
}

func (f *limited) testRates(t *testing.T) {
	type span struct{ sent, answered time.Time }
	for path, most := range map[string]func(seconds float64) int{
		"/bucket-fast": func(seconds float64) int { return 100 + int(100*seconds) + 1 }, // Redis counts whole milliseconds
		"/window-fast": func(seconds float64) int { return 100 * (int(seconds) + 1) },
	} {
		var mu sync.Mutex
		var spans []span
		token, started := f.newcomer(), time.Now()
		stop := load(t, f.workers, 2, func(l *lane) string {
			sent, verdict := time.Now(), l.visit(path, token).verdict()
			mu.Lock()
			defer mu.Unlock()
			if verdict == admitted {
				spans = append(spans, span{sent, time.Now()})
			}
			return verdict
		})
		// More than twice the burst shows that it refills.
		assert.Eventually(t, func() bool {
			mu.Lock()
			defer mu.Unlock()
			return len(spans) > 250
		}, eventually, poll)
		got := stop()
		t.Logf("%s: %v in %v", path, got, time.Since(started))
		assertOnly(t, got, admitted, limitedOut)
		assert.LessOrEqual(t, len(spans), most(time.Since(started).Seconds()), path)

		// A request was admitted between its sending and its answer, however slow the machine.
		for _, first := range spans {
			within := 0
			for _, s := range spans {
				if !s.sent.Before(first.sent) && s.answered.Sub(first.sent) < 999*time.Millisecond {
					within++
				}
			}
			require.LessOrEqual(t, within, most(0.999), "%s, in one second", path)
		}
	}
}

func (f *limited) testAccounts(t *testing.T) {
	of := func(subject, client string) string {
		return f.loginWith(admin.Claims{Subject: subject, ClientID: client})
	}
	session := f.issue(&admin.IssueRequest{Subject: "ann", RefreshTTL: "1h"})
	root := f.loginWith(admin.Claims{Subject: "ann", Scope: "admin"})
	for i, step := range []struct{ want, path, token string }{
		{"403 scope", "/scoped", of("ann", "web")}, // and is not charged
		{admitted, "/subject", of("ann", "web")},
		{limitedOut, "/subject", of("ann", "app")},
		{limitedOut, "/scoped", root}, // one name, one count
		{admitted, "/subject", of("ben", "web")},

		{admitted, "/client", of("ann", "web")},
		{limitedOut, "/client", of("ben", "web")},
		{admitted, "/client", of("ann", "app")},
		{admitted, "/client", of("ann", "")},
		{limitedOut, "/client", of("ann", "")},
		{admitted, "/client", of("web", "")},

		{admitted, "/token", session.AccessToken},
		{limitedOut, "/token", session.AccessToken},
		{admitted, "/token", root},
	} {
		assert.Equal(t, step.want, f.workers[i%len(f.workers)].visit(step.path, step.token).verdict(), "step %d", i)
	}
	refreshed := f.postForm(t, "/oauth2/token", "grant_type=refresh_token&refresh_token="+session.RefreshToken)
	assert.Equal(t, limitedOut, f.workers[0].visit("/token", refreshed.AccessToken).verdict())

	from := func(address, token string) func(*lane) *reply {
		return func(l *lane) *reply { return l.send(forwardedFor(address, l.requestFor("/address", token))) }
	}
	got := admittedOf(t, from("192.0.2.1", root), burst{90, f.workers, true})
	assert.True(t, 24 <= got && got <= 30, "%d admitted", got)
	// Guesses are charged too.
	for i := range 30 {
		assert.Equal(t, "401 unknown", from("192.0.2.2", forge())(f.workers[i%len(f.workers)]).verdict())
	}
	assert.Equal(t, limitedOut, from("192.0.2.2", root)(f.workers[0]).verdict())
}

func forwardedFor(address string, request *http.Request) *http.Request {
	request.Header.Set("X-Forwarded-For", address)
	return request
}

func (f *limited) testPlans(t *testing.T) {
	token := f.login("paula")
	for _, step := range []struct {
		plan string
		want int
	}{{"unlisted", 2}, {"pro", 5}, {"équipe", 7}, {"", 0}, {"pro", 0}} {
		_, err := f.admin().Change(t.Context(), "paula", admin.ChangeRequest{Plan: &step.plan})
		require.NoError(t, err)
		assert.Equal(t, step.want, admittedOf(t, visiting("/plans", token), burst{len(f.workers), f.workers, false}), step.plan)
	}
}

func (f *limited) testQuotaHeaders(t *testing.T) {
	for _, c := range []struct {
		path, name string
		seconds    []int // t, of three admissions and then of refusals
	}{
		{"/bucket-hourly", "bhour", []int{1200, 2400, 1200, 1200}},
		{"/window-hourly", "whour", []int{3600, 3600, 3600, 3600}},
	} {
		token, started := f.newcomer(), time.Now()
		// Backwards, so that both protocols are admitted. Twice, for remembered refusals.
		for i := range 2 * len(f.workers) {
			r := f.workers[len(f.workers)-1-(i+1)%len(f.workers)].visit(c.path, token)
			var remaining, seconds int
			_, err := fmt.Sscanf(r.header.Get("RateLimit"), `"`+c.name+`";r=%d;t=%d`, &remaining, &seconds)
			require.NoError(t, err, r.header)
			assert.Equal(t, []string{`"` + c.name + `";q=3;w=3600`}, r.header.Values("RateLimit-Policy"))
			assert.Equal(t, max(2-i, 0), remaining)
			assert.InDelta(t, c.seconds[min(i, 3)], seconds, 1+time.Since(started).Seconds(), "%s, request %d", c.path, i)
			if i < 3 {
				assert.Equal(t, admitted, r.verdict())
				assert.NotContains(t, r.header, "Retry-After")
			} else {
				assert.Equal(t, limitedOut, r.verdict())
				assert.Equal(t, strconv.Itoa(seconds), r.header.Get("Retry-After"))
			}
		}
	}
}

func (f *limited) testSeveralLimits(t *testing.T) {
	token, l := f.newcomer(), f.workers[0]
	assert.Contains(t, l.visit("/both", token).header.Get("RateLimit"), `"subject";r=0;`, "the limit with the least left")
	assert.Zero(t, admittedOf(t, visiting("/both", token), burst{10, f.workers[:1], false}))
	assert.Equal(t, 2, admittedOf(t, visiting("/bucket-hourly", token), burst{10, f.workers, false}))
}

func (f *limited) testBrowsers(t *testing.T) {
	preflight := get("/preflight", "Origin: https://friend.example", "Access-Control-Request-Method: PUT").by("OPTIONS")
	clients := f.wireClients()
	assert.Equal(t, admitted, clients[0].send(preflight).verdict())
	for _, client := range clients {
		r := client.send(preflight)
		assert.Equal(t, limitedOut, r.verdict())
		assert.Equal(t, "https://friend.example", r.header.Get("Access-Control-Allow-Origin"))
		assert.Equal(t, "www-authenticate, retry-after, ratelimit, ratelimit-policy", r.header.Get("Access-Control-Expose-Headers"))
	}
}

func (f *limited) testRetryAfter(t *testing.T) {
	var clients sync.WaitGroup
	for _, path := range []string{"/bucket-brief", "/window-brief"} {
		for _, l := range f.workers {
			token := f.newcomer()
			clients.Go(func() {
				r := l.visit(path, token)
				for i := 0; r.status == http.StatusOK && i < 10; i++ {
					r = l.visit(path, token)
				}
				seconds, _ := strconv.Atoi(r.header.Get("Retry-After"))
				if assert.Equal(t, limitedOut, r.verdict()) && assert.LessOrEqual(t, seconds, 2) {
					time.Sleep(time.Duration(seconds) * time.Second)
					assert.Equal(t, admitted, l.visit(path, token).verdict(), "%s after %d s", path, seconds)
				}
			})
		}
	}
	clients.Wait()
}

func (f *limited) testCalls(t *testing.T) {
	const requests = 2000
	calls, token := countCalls(t, wire.DrawPath, f.three...), f.newcomer()
	// In turn, so that no two requests can share a call.
	assert.Equal(t, requests, admittedOf(t, visiting("/roomy", token), burst{requests, f.workers[:1], false}))
	t.Logf("a busy key made %d calls in %d requests", calls.Load(), requests)
	assert.Less(t, calls.Load(), int64(requests/10))

	calls.Store(0)
	assert.Equal(t, 1, admittedOf(t, visiting("/subject", token), burst{requests, f.workers, false}))
	t.Logf("a knocking client made %d calls", calls.Load())
	assert.LessOrEqual(t, calls.Load(), int64(6+1), "one for each worker, and the busy key's last")
}

func (f *limited) testLeavers(t *testing.T) {
	const stayers, leavers = 400, 100
	for _, p := range f.proxies {
		for path, want := range map[string]map[string]int{
			"/roomy":     {admitted: stayers},
			"/bucket-30": {admitted: 30, limitedOut: stayers - 30},
		} {
			token, l := f.newcomer(), p.lanes[0]
			require.Equal(t, admitted, l.visit("/", token).verdict())
			awaitActive := func(n uint64) {
				require.Eventually(t, func() bool { return p.stat(t, "http.gateway.downstream_rq_active") == n }, eventually, poll)
			}
			draws, before := p.relay.hold(wire.DrawPath), f.upstreamCalls.Load()
			leaving, leave := context.WithCancel(t.Context())
			var all tally
			for range leavers {
				all.Go(func() { l.send(l.requestFor(path, token).WithContext(leaving)) })
			}
			awaitActive(leavers)
			for range stayers {
				all.Go(func() { all.add(l.visit(path, token).verdict()) })
			}
			awaitActive(leavers + stayers)
			leave()
			awaitActive(stayers)
			draws.release()
			assert.Equal(t, want, all.result(), "%s %s", p.program, path)
			assert.EqualValues(t, want[admitted], f.upstreamCalls.Load()-before)
			p.relay.heal()
		}
	}
}
