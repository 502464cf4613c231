package e2e

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/shared/wire"
)

func (f *limited) testCacheOutages(t *testing.T) {
	for _, c := range []struct {
		name       string
		begin, end func()
	}{
		{
			"frozen",
			func() { assert.NoError(t, f.cache.Signal(syscall.SIGSTOP)) },
			func() { assert.NoError(t, f.cache.Signal(syscall.SIGCONT)) },
		},
		{
			"killed",
			func() { f.cache.Kill() },
			func() { f.cache = site.StartRedis(f.t, stack.RedisOptions{Addr: f.cache.Addr}) },
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.begin()
			f.checkCacheOutage(t)
			c.end()
			f.checkCacheRecovery(t)
		})
	}
}

// everywhere visits a path through every worker at once.
func (f *limited) everywhere(path, token string) map[string]int {
	var all tally
	for _, l := range f.workers {
		all.Go(func() { all.add(l.visit(path, token).verdict()) })
	}
	return all.result()
}

func (f *limited) checkCacheOutage(t *testing.T) {
	t.Helper()
	token, all, uncounted := f.newcomer(), len(f.workers), f.count("uncounted")
	assert.Equal(t, map[string]int{admitted: all}, f.everywhere("/lenient", token))
	assert.Equal(t, map[string]int{"503 store_down": all}, f.everywhere("/bucket-100", token))
	assert.Equal(t, map[string]int{admitted: all}, f.everywhere("/", f.newcomer()))

	// Requests that each waited for a draw of their own would make a call each.
	const requests = 200
	calls := countCalls(t, wire.DrawPath, f.proxies[0])
	assert.Equal(t, requests, admittedOf(t, visiting("/lenient", token), burst{requests, f.workers[:1], false}))
	assert.Less(t, calls.Load(), int64(requests/2))
	assert.Eventually(t, func() bool { return f.count("uncounted") >= uncounted+requests }, eventually, poll)
}

func (f *limited) checkCacheRecovery(t *testing.T) {
	t.Helper()
	// Only the lenient route is used, so it must find out by itself.
	token, all := f.newcomer(), len(f.workers)
	require.Eventually(t, func() bool { return f.everywhere("/lenient", token)[limitedOut] == all }, eventually, poll)
	require.Eventually(t, func() bool { return f.everywhere("/roomy", f.newcomer())[admitted] == all }, eventually, poll)
	assert.Equal(t, 1, admittedOf(t, visiting("/subject", token), burst{all, f.workers, true}))
}
