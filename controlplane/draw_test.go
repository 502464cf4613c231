package controlplane_test

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/shared/wire"
)

// oneDraw takes one of a hundred allowances that come back in a year.
func oneDraw() *wire.DrawRequest {
	return &wire.DrawRequest{
		Limits: []*wire.Limit{{Name: "api", Count: 100, PeriodMs: wire.MaxLimitPeriodMs, Burst: 100}},
		Draws:  []*wire.Draw{{Key: []byte("alice"), Need: 1}},
	}
}

func (r *replica) draw(t *testing.T) answer {
	t.Helper()
	return r.filter(t, wire.DrawPath, encoded(t, oneDraw()))
}

func (r *replica) awaitDraw(t *testing.T) {
	t.Helper()
	await(t, func() bool { return r.draw(t).StatusCode == http.StatusOK })
}

func TestReplicasTogetherGiveExactlyTheLimit(t *testing.T) {
	t.Parallel()
	replicas := startTwo(t)
	for _, algorithm := range []wire.Limit_Algorithm{wire.Limit_ALGORITHM_BUCKET, wire.Limit_ALGORITHM_WINDOW} {
		request := oneDraw()
		request.Limits[0].Algorithm, request.Draws[0].Ahead = algorithm, 2
		request.Draws = slices.Repeat(request.Draws, 3)
		var granted int64
		for _, a := range together(40, func(i int) answer { return replicas[i%2].filter(t, wire.DrawPath, encoded(t, request)) }) {
			var drawn wire.DrawResponse
			a.message(t, &drawn)
			for _, result := range drawn.Results {
				granted += result.Granted
			}
		}
		assert.EqualValues(t, 100, granted, algorithm)
	}
}

var badDraws = []struct {
	field string
	do    func(*wire.Limit, *wire.Draw)
}{
	{"limits[0].algorithm", func(l *wire.Limit, _ *wire.Draw) { l.Algorithm = 2 }},
	{"limits[0].per", func(l *wire.Limit, _ *wire.Draw) { l.Per = -1 }},
	{"limits[0].per", func(l *wire.Limit, _ *wire.Draw) { l.Per = 4 }},
	{"limits[0].count", func(l *wire.Limit, _ *wire.Draw) { l.Count = 0 }},
	{"limits[0].count", func(l *wire.Limit, _ *wire.Draw) { l.Count = wire.MaxLimitCount + 1 }},
	{"limits[0].period_ms", func(l *wire.Limit, _ *wire.Draw) { l.PeriodMs = 0 }},
	{"limits[0].period_ms", func(l *wire.Limit, _ *wire.Draw) { l.PeriodMs = wire.MaxLimitPeriodMs + 1 }},
	{"limits[0].burst", func(l *wire.Limit, _ *wire.Draw) { l.Burst = 0 }},
	{"limits[0].burst", func(l *wire.Limit, _ *wire.Draw) { l.Burst = wire.MaxLimitCount + 1 }},
	{"limits[0].hold_ms", func(l *wire.Limit, _ *wire.Draw) { l.HoldMs = -1 }},
	{"limits[0].hold_ms", func(l *wire.Limit, _ *wire.Draw) { l.HoldMs = wire.MaxHoldMs + 1 }},
	{"draws[0].limit", func(_ *wire.Limit, d *wire.Draw) { d.Limit = 1 }},
	{"draws[0].key", func(_ *wire.Limit, d *wire.Draw) { d.Key = make([]byte, wire.MaxDrawKey+1) }},
	{"draws[0].need", func(_ *wire.Limit, d *wire.Draw) { d.Need = -1 }},
	{"draws[0].need", func(_ *wire.Limit, d *wire.Draw) { d.Need = wire.MaxLimitCount + 1 }},
	{"draws[0].ahead", func(_ *wire.Limit, d *wire.Draw) { d.Ahead = -1 }},
	{"draws[0].ahead", func(_ *wire.Limit, d *wire.Draw) { d.Ahead = wire.MaxLimitCount + 1 }},
}

func TestABadDrawIsRefusedByNameAndTakesNothing(t *testing.T) {
	t.Parallel()
	r := start(t)
	for _, spoil := range badDraws {
		request := oneDraw()
		spoil.do(request.Limits[0], request.Draws[0])
		assert.Equal(t, spoil.field, r.filter(t, wire.DrawPath, encoded(t, request)).problem(t, http.StatusBadRequest).Field)
	}
	r.filter(t, wire.DrawPath, "junk").problem(t, http.StatusBadRequest)

	request := oneDraw()
	request.Draws[0].Key = make([]byte, wire.MaxDrawKey)
	request.Draws = slices.Repeat(request.Draws, wire.MaxBatch+1)
	r.filter(t, wire.DrawPath, encoded(t, request)).problem(t, http.StatusRequestEntityTooLarge)
	assert.Empty(t, r.redis.Contents(t, "bucket", "window"))

	request.Draws = request.Draws[1:]
	r.filter(t, wire.DrawPath, encoded(t, request)).message(t, new(wire.DrawResponse))
}

func TestAnOutageOfTheCacheFailsDrawsAndNothingElse(t *testing.T) {
	t.Parallel()
	address, err := stack.FreeAddr()
	require.NoError(t, err)
	r := configure(t)
	r.SeparateCache.URL, r.SeparateCache.Password = "redis://"+address, "its own"
	r.run(t)
	issued := r.issue(t, `{"subject": "alice"}`)
	const calls = 100
	requireOutage := func() {
		t.Helper()
		for _, a := range together(calls, func(int) answer { return r.draw(t) }) {
			a.requireStoreDown(t)
		}
		assert.Equal(t, http.StatusOK, r.probe(t, "/readyz"))
		assert.Equal(t, "live", r.standing(t, issued.AccessToken))
		assert.Positive(t, r.sync(t, nil, nil).LeaseMs)
	}

	requireOutage()
	await(t, func() bool { return strings.Contains(r.log.String(), "cannot reach the Redis that holds rate limits") })
	cache, err := stack.StartRedis(t.Context(), stack.RedisOptions{Addr: address, Password: r.SeparateCache.Password, Args: []string{"--maxmemory-policy", "allkeys-lru"}})
	require.NoError(t, err)
	defer cache.Kill()
	r.awaitDraw(t)

	require.NoError(t, cache.Signal(syscall.SIGSTOP))
	requireOutage()
	requireOutage()
	require.NoError(t, cache.Signal(syscall.SIGCONT))
	r.awaitDraw(t)
	assert.Len(t, withStatus(together(10, func(int) answer { return r.draw(t) }), http.StatusOK), 10)

	cache.Kill()
	requireOutage()
	assert.Less(t, strings.Count(r.log.String(), "request failed"), calls)
	assert.Empty(t, r.redis.Contents(t, "bucket"))
}

func TestLimitsThatFillRedisFailDrawsButNotRevocation(t *testing.T) {
	t.Parallel()
	r := configureOn(t, storetest.Start(t, "--maxmemory", "4mb")).run(t)
	issued := r.issue(t, `{"subject": "alice"}`)
	request := oneDraw()
	for i := range wire.MaxBatch - 1 {
		request.Draws = append(request.Draws, &wire.Draw{Key: []byte{byte(i)}, Need: 1})
	}
	var last answer
	await(t, func() bool {
		request.Limits[0].Name += "x"
		last = r.filter(t, wire.DrawPath, encoded(t, request))
		return last.StatusCode != http.StatusOK
	})
	assert.Contains(t, last.requireStoreDown(t), "out of memory")

	assert.Equal(t, "live", r.standing(t, issued.AccessToken))
	r.revoke(t, `{"subject": "alice"}`)
	assert.Equal(t, "revoked", r.standing(t, issued.AccessToken))
	assert.Equal(t, http.StatusOK, r.probe(t, "/readyz"))
}
