package metrics_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/metrics"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

func TestMain(m *testing.M) { storetest.Main(m) }

// scrape returns each metric's values, one for each primary, by the end of its name.
func scrape(t *testing.T, collector prometheus.Collector) map[string][]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	families, err := registry.Gather()
	assert.NoError(t, err)
	values := map[string][]float64{}
	for _, family := range families {
		name := strings.TrimPrefix(family.GetName(), "tokengate_redis_")
		for _, metric := range family.Metric {
			values[name] = append(values[name], metric.Gauge.GetValue()+metric.Counter.GetValue())
		}
	}
	return values
}

func TestLoneServer_RedisFiguresAreThoseOfOurDatabase(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t, "--maxmemory", "64mb")
	options := r.StoreOptions()
	options.URL += "/2"
	cache := storetest.OpenCache(t, options)
	for i := range 5 {
		key := fmt.Sprint("key", i)
		r.Must(t, "SET", key, "", "EX", 1000)
		r.Must(t, "COPY", key, key, "DB", 2)
	}
	r.Must(t, "SET", "lasting", "")
	r.Must(t, "MOVE", "lasting", 2)

	// Redis works the average out in the background.
	var got map[string][]float64
	require.Eventually(t, func() bool {
		got = scrape(t, metrics.Redis("cache", cache))
		return len(got["average_ttl_seconds"]) == 1 && got["average_ttl_seconds"][0] > 0
	}, 30*time.Second, 50*time.Millisecond)
	assert.InDelta(t, 1000, got["average_ttl_seconds"][0], 60)
	assert.Greater(t, got["memory_used_bytes"][0], 100_000.0)
	for name, want := range map[string]float64{
		"up": 1, "memory_limit_bytes": 64 << 20, "keys": 6, "expiring_keys": 5, "evicted_keys_total": 0, "oom_errors_total": 0,
	} {
		assert.Equal(t, []float64{want}, got[name], name)
	}
}

func TestLoneServer_RefusedLoginsAndEvictionsAreCounted(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	s := r.Open(t)
	storetest.Login(t, s, "alice")
	r.Must(t, "CONFIG", "SET", "maxmemory", 1)
	for range 3 {
		_, err := s.Create(t.Context(), storetest.NewSession("bob", time.Now().Add(time.Hour)), store.Conditions{}, time.Now())
		require.True(t, store.IsFull(err), "%v", err)
	}
	assert.Equal(t, []float64{3}, scrape(t, metrics.Redis("main", s))["oom_errors_total"])

	keys := r.DBSize(t.Context()).Val()
	r.Must(t, "CONFIG", "SET", "maxmemory-policy", "allkeys-random")
	require.Eventually(t, func() bool { return r.DBSize(t.Context()).Val() == 0 }, 30*time.Second, 10*time.Millisecond)
	assert.Equal(t, []float64{float64(keys)}, scrape(t, metrics.Redis("main", s))["evicted_keys_total"])
}

func TestLoneServer_ARedisThatTellsNothingFailsNoScrape(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	s := r.Open(t)
	r.Must(t, "ACL", "SETUSER", "default", "-info")
	assert.Equal(t, map[string][]float64{"up": {1}}, scrape(t, metrics.Redis("main", s)))

	r.Server.Kill()
	assert.Equal(t, map[string][]float64{"up": {0}}, scrape(t, metrics.Redis("main", s)))

	noSentinels := storetest.OpenCache(t, store.Options{URL: r.Server.URL() + "?master_name=cache", Mode: store.Sentinel})
	assert.Equal(t, map[string][]float64{"up": {0}}, scrape(t, metrics.Redis("cache", noSentinels)))
}

func TestLoneServer_AFrozenRedisIsDown(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	s := r.Open(t)
	r.Must(t, "CLIENT", "PAUSE", 600_000)
	assert.Equal(t, map[string][]float64{"up": {0}}, scrape(t, metrics.Redis("main", s)))
}

func TestFault_APrimaryThatIsDownHidesNoOther(t *testing.T) {
	t.Parallel()
	r := storetest.StartGroup(t, redisgroup.Options{Mode: redisgroup.Cluster, Primaries: 3, DownAfter: time.Minute})
	cache := storetest.OpenCache(t, r.StoreOptions())
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, []float64{1, 1, 1}, scrape(t, metrics.Redis("cache", cache))["up"])
	}, 30*time.Second, 50*time.Millisecond)

	r.Group.Nodes[1].Kill()
	got := scrape(t, metrics.Redis("cache", cache))
	assert.ElementsMatch(t, []float64{0, 1, 1}, got["up"])
	assert.Len(t, got["memory_used_bytes"], 2)
}

// counting is a deployment that counts its polls.
type counting struct {
	metrics.Deployment
	polls int
}

func (c *counting) Primaries(ctx context.Context) ([]store.Primary, error) {
	c.polls++
	return c.Deployment.Primaries(ctx)
}

func TestScrapesAskRedisOnceASecondAtMost(t *testing.T) {
	t.Parallel()
	deployment := &counting{Deployment: storetest.Deploy(t).Open(t)}
	collector, started := metrics.Redis("main", deployment), time.Now()
	var scrapes sync.WaitGroup
	for range 100 {
		scrapes.Go(func() { assert.Contains(t, scrape(t, collector), "up") })
	}
	scrapes.Wait()
	assert.LessOrEqual(t, deployment.polls, 1+int(time.Since(started).Seconds()))
}
