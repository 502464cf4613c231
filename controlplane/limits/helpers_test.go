package limits_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/limits"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/wire"
)

func TestMain(m *testing.M) { storetest.Main(m) }

const day = 24 * time.Hour

// replica is a service, and the Redis under it.
type replica struct {
	*limits.Service
	redis *storetest.Redis
}

func start(tb testing.TB) replica {
	tb.Helper()
	r := storetest.Deploy(tb)
	return startOn(tb, r, r.StoreOptions())
}

func startOn(tb testing.TB, r *storetest.Redis, options store.Options) replica {
	tb.Helper()
	cache := storetest.OpenCache(tb, options)
	require.Eventually(tb, func() bool { return cache.Ping(tb.Context()) == nil }, time.Minute, 10*time.Millisecond)
	return replica{limits.New(cache, slog.New(slog.DiscardHandler)), r}
}

func bucket(count int64, period time.Duration, burst int64) *wire.Limit {
	return &wire.Limit{Name: "api", Count: count, PeriodMs: period.Milliseconds(), Burst: burst, HoldMs: wire.MaxHoldMs}
}

func window(count int64, period time.Duration) *wire.Limit {
	limit := bucket(count, period, count)
	limit.Algorithm = wire.Limit_ALGORITHM_WINDOW
	return limit
}

func perAddress(limit *wire.Limit) *wire.Limit {
	limit.Per = wire.Limit_PER_ADDRESS
	return limit
}

// eachAlgorithm runs a test on limits that give nothing back while it lasts.
func eachAlgorithm(t *testing.T, count int64, test func(*testing.T, replica, *wire.Limit)) {
	t.Helper()
	for name, limit := range map[string]*wire.Limit{"bucket": bucket(1, day, count), "window": window(count, day)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t), limit)
		})
	}
}

// oneEach asks for one allowance for each key.
func oneEach(limit *wire.Limit, keys ...string) *wire.DrawRequest {
	request := &wire.DrawRequest{Limits: []*wire.Limit{limit}}
	for _, key := range keys {
		request.Draws = append(request.Draws, &wire.Draw{Key: []byte(key), Need: 1})
	}
	return request
}

func (r replica) drawAll(tb testing.TB, request *wire.DrawRequest) []*wire.Drawn {
	tb.Helper()
	require.Nil(tb, limits.Validate(request))
	answer, err := r.Draw(tb.Context(), request)
	require.NoError(tb, err)
	require.Len(tb, answer.Results, len(request.Draws))
	for _, drawn := range answer.Results {
		require.False(tb, drawn.Failed)
	}
	return answer.Results
}

func (r replica) draw(t *testing.T, limit *wire.Limit, key string, need, ahead int64) *wire.Drawn {
	t.Helper()
	return r.drawAll(t, &wire.DrawRequest{Limits: []*wire.Limit{limit}, Draws: []*wire.Draw{{Key: []byte(key), Need: need, Ahead: ahead}}})[0]
}

func (r replica) keys(t *testing.T, kind string) []string {
	t.Helper()
	return r.redis.KeysLike(t, storetest.Namespace+":"+kind+":*")
}

func (r replica) onlyKey(t *testing.T, kind string) string {
	t.Helper()
	keys := r.keys(t, kind)
	require.Len(t, keys, 1)
	return keys[0]
}

// lapses is in Unix milliseconds.
func (r replica) lapses(t *testing.T, key string) int64 {
	t.Helper()
	at, _ := r.redis.Must(t, "PEXPIRETIME", key).(int64)
	return at
}

func nowMs() int64 { return time.Now().UnixMilli() }
