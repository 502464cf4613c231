package monitoring

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

// scene is a site with two outside issuers, a cache Redis and two proxies, all being scraped.
type scene struct {
	*site.Site
	prometheus
	main, cache  redis.UniversalClient
	corp, legacy *providertest.Server
	gateways     []*gateway
	alice        string // a live token
}

func newScene(t *testing.T) *scene {
	t.Helper()
	cache := storetest.Start(t, "--maxmemory-policy", "allkeys-lru")
	s := &scene{cache: cache.UniversalClient, corp: providertest.New(t), legacy: providertest.New(t)}
	config := site.TempFile(t, "issuers:\n"+s.corp.YAML("corp", "recheck: 1s")+s.legacy.IntrospectedYAML("legacy"))
	s.Site = site.Start(t, stack.ServiceOptions{Args: []string{"--config", config, "--cache-redis", cache.Server.URL()}})
	s.main = redis.NewClient(&redis.Options{Addr: s.Redis.Addr})
	t.Cleanup(func() { _ = s.main.Close() })

	s.gateways = []*gateway{startGateway(t, s.Site, "envoy-1.36"), startGateway(t, s.Site, "envoy-1.40")}
	s.prometheus = startPrometheus(t, s.Service.Options.AdminListen, []string{s.gateways[0].statsAddr, s.gateways[1].statsAddr})
	// A rate needs a sample from before the traffic.
	s.awaitValue(t, `count(reason:tokengate_refused:total{reason="missing"})`, len(s.gateways))
	s.awaitValue(t, "tokengate_sessions_issued_total", 0)
	return s
}

func TestPrometheusSeesWhatHappens(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.serveUsers(t)
	s.breakProvider(t)
	s.compareTallies(t)
	s.sweep(t)
	s.fillRedis(t)

	_, exported := call(t, http.MethodGet, s.Service.AdminURL()+"/metrics", "")
	promtool(t, exported, "check", "metrics")
	checkDashboard(t, s.prometheus)
	checkAlerts(t, s.prometheus)
	checkManual(t, s.prometheus, exported)

	for _, path := range []string{"/config_dump", "/stats", "/stats/prometheus/../../config_dump"} {
		status, _ := call(t, http.MethodGet, "http://"+s.gateways[0].statsAddr+path, "")
		assert.Equal(t, http.StatusNotFound, status, path)
	}

	s.Redis.Kill()
	s.awaitValue(t, `tokengate_redis_up{redis="main"}`, 0)
	s.awaitValue(t, `tokengate_redis_up{redis="cache"}`, 1)
	s.awaitAlerts(t, "TokengateRedisDown")
}

// awaitAlerts takes a pending alert too: rules_test.yml covers the waits.
func (s *scene) awaitAlerts(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		s.await(t, fmt.Sprintf("ALERTS{alertname=%q}", name))
	}
}

func (s *scene) serveUsers(t *testing.T) {
	t.Helper()
	s.alice = s.Login("alice")
	bob := s.Login("bob")
	_, err := s.Admin.Revoke(t.Context(), admin.RevokeRequest{Subject: "bob"})
	require.NoError(t, err)
	for _, g := range s.gateways {
		g.expect(t, "revoked", "/", always(bob))
		g.expect(t, "missing", "/", always(""))
		g.expect(t, "malformed", "/", always("nonsense"))
		g.expect(t, admitted, "/outside", always(s.corp.JWT(nil)))
		g.expect(t, admitted, "/outside", always(s.legacy.Opaque(nil)))

		// A worker loads its Bloom filter, and samples its sync age, while it is in use.
		seen := fmt.Sprintf(`tokengate_hits_total{instance=%q} > 0 and tokengate_bloom_loads_total > 0 and tokengate_sync_age_milliseconds_count > 0`, g.statsAddr)
		for range patience / pause {
			g.expect(t, admitted, "/", always(s.alice))
			if len(s.query(t, seen)) > 0 {
				break
			}
			time.Sleep(pause)
		}
		s.await(t, seen)
	}

	s.awaitValue(t, "tokengate_sessions_issued_total", 2)
	s.awaitValue(t, `tokengate_revoke_duration_seconds_count{route="/v1/revocations"}`, 1)
	s.await(t, `tokengate_revoke_duration_seconds_sum{route="/v1/revocations"} > scalar(tokengate_lease_seconds)`)
	s.await(t, `tokengate_verdicts_total{result="revoked"} >= 2`)
	s.await(t, `tokengate_verdicts_total{result="live"} >= 6`)
	s.awaitValue(t, "tokengate_workers", len(s.gateways))
	s.await(t, "tokengate_change_log_read_age_seconds < 1")
	s.awaitValue(t, "max(tokengate_provider_breaker_open)", 0)
}

func (s *scene) breakProvider(t *testing.T) {
	t.Helper()
	s.await(t, `tokengate_provider_calls_total{issuer="corp", call="keys", outcome="ok"} > 0`)
	s.await(t, `tokengate_provider_calls_total{issuer="legacy", outcome="ok"} >= 2`)
	s.gateways[0].expect(t, "unknown", "/outside", func() string {
		token := s.legacy.Opaque(nil)
		s.legacy.Revoke(token)
		return token
	})
	s.await(t, `tokengate_provider_calls_total{issuer="legacy", outcome="refused"} >= 1`)

	s.legacy.SetMode(providertest.Down)
	for range 10 {
		s.gateways[0].expect(t, "issuer_down", "/outside", func() string { return s.legacy.Opaque(nil) })
	}
	s.awaitValue(t, `tokengate_provider_breaker_open{issuer="legacy", tokens="unseen"}`, 1)
	s.await(t, `tokengate_provider_calls_total{issuer="legacy", outcome="failed"} >= 5`)
	s.awaitAlerts(t, "TokengateBreakerOpen", "TokengateRefusingWith503")
}

func (s *scene) compareTallies(t *testing.T) {
	t.Helper()
	for _, g := range s.gateways {
		requests := 0
		for answer, count := range g.answers {
			if requests += count; answer != admitted {
				s.awaitValue(t, fmt.Sprintf(`reason:tokengate_refused:total{instance=%q, reason=%q}`, g.statsAddr, answer), count)
			}
		}
		s.awaitValue(t, fmt.Sprintf(`tokengate_requests_total{instance=%q}`, g.statsAddr), requests)
		s.awaitValue(t, fmt.Sprintf(`sum(reason:tokengate_refused:total{instance=%q})`, g.statsAddr), requests-g.answers[admitted])
	}
}

// sweep asks one replica to, and reads the report at another.
func (s *scene) sweep(t *testing.T) {
	t.Helper()
	const stray, lock = "auth:token:prod:stray", "auth:token:prod:sweep:{all}:lock"
	require.NoError(t, s.main.Set(t.Context(), lock, "another replica", 0).Err())
	status, _ := call(t, http.MethodPost, s.Service.AdminURL()+"/v1/sweeps", s.Keys.Admin)
	assert.Equal(t, http.StatusConflict, status)
	require.NoError(t, s.main.Del(t.Context(), lock).Err())
	require.NoError(t, s.main.Set(t.Context(), stray, "", 0).Err())

	latest := s.Service.AdminURL() + "/v1/sweeps/latest"
	status, _ = call(t, http.MethodGet, latest, s.Keys.Admin)
	assert.Equal(t, http.StatusNotFound, status)

	other := s.StartReplica(stack.ServiceOptions{})
	status, made := call(t, http.MethodPost, other.AdminURL()+"/v1/sweeps", s.Keys.Admin)
	require.Equal(t, http.StatusOK, status, "%s", made)
	other.Kill()
	_, read := call(t, http.MethodGet, latest, s.Keys.Admin)
	assert.JSONEq(t, string(made), string(read))

	var sweep admin.Sweep
	require.NoError(t, json.Unmarshal(made, &sweep))
	require.Len(t, sweep.NoTTLKeys, 1, "every key that the service writes has a TTL, or is meant to have none")
	assert.Equal(t, stray, sweep.NoTTLKeys[0].Name)
	s.awaitValue(t, "tokengate_sweep_no_ttl_keys", 1)
	s.awaitValue(t, "tokengate_sweep_sampled_keys", sweep.Keys)
	s.awaitValue(t, "tokengate_sweep_largest_key_bytes", int(sweep.Largest[0].Bytes))
	s.awaitAlerts(t, "TokengateKeysWithoutTTL")
}

func (s *scene) fillRedis(t *testing.T) {
	t.Helper()
	assert.Empty(t, s.query(t, `ALERTS{alertname=~"Tokengate(RedisOutOfMemory|RedisMemoryHigh|.*Evicting)"}`))
	require.NoError(t, s.main.ConfigSet(t.Context(), "maxmemory", "1000").Err())
	_, err := s.Admin.Issue(t.Context(), admin.IssueRequest{Subject: "carol"})
	require.ErrorContains(t, err, "out of memory")
	s.awaitValue(t, `tokengate_redis_memory_limit_bytes{redis="main"}`, 1000)

	require.NoError(t, s.cache.Set(t.Context(), "victim", "", 0).Err())
	require.NoError(t, s.cache.ConfigSet(t.Context(), "maxmemory", "1000").Err())
	s.awaitAlerts(t, "TokengateRedisOutOfMemory", "TokengateRedisMemoryHigh", "TokengateCacheEvicting")
	s.awaitValue(t, `tokengate_redis_evicted_keys_total{redis="main"}`, 0)
	s.awaitValue(t, "tokengate_sessions_issued_total", 2)

	// This also keeps a worker among those heard lately, for the checks that follow.
	s.gateways[0].expect(t, admitted, "/", always(s.alice))
}
