package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestP2_AnIssuedTokenIsNeverCalledInvalid(t *testing.T) {
	f := newFleet(t, fleetOptions{})
	var unused []string
	for range 100 { // one subject's, so most of them spill
		unused = append(unused, f.login("early"))
	}

	// The flood makes workers judge new tokens by their Bloom filters alone.
	stopFlood := load(t, f.lanes(), 4, forgeries)
	stopLogins := load(t, f.lanes(), 2, func(l *lane) string { return l.use(f.login("alice")) })

	f.awaitBloom(4)
	client := f.redisClient()
	for _, lost := range []string{"*:bloom:*:snapshot", "*:log:*"} {
		loads := f.count("bloom_loads")
		require.NoError(t, client.Del(t.Context(), client.Keys(t.Context(), lost).Val()...).Err())
		require.Eventually(t, func() bool { return f.count("bloom_loads") >= loads+4 }, eventually, 50*time.Millisecond, lost)
	}
	refusals := f.count("bloom_refusals")
	require.Eventually(t, func() bool { return f.count("bloom_refusals") > refusals+1000 }, eventually, 50*time.Millisecond)
	for _, token := range unused {
		f.expect("200 early", token)
	}

	logins := stopLogins()
	assertOnly(t, logins, "200 alice", "503 overloaded") // the flood may win while there is no Bloom filter
	assert.Greater(t, logins["200 alice"], 100)
	assertOnly(t, stopFlood(), "401 unknown", "503 overloaded")
}

func TestP2_TokensOutliveARollingRestartOfTheService(t *testing.T) {
	f := newFleet(t, fleetOptions{})
	fresh := make(chan string, 2000)
	for range cap(fresh) {
		fresh <- f.login("alice")
	}
	stop := load(t, f.lanes(), 1, func(l *lane) string {
		token := <-fresh
		fresh <- token
		time.Sleep(2 * time.Millisecond)
		return l.use(token)
	})
	for i, replica := range f.replicas {
		time.Sleep(200 * time.Millisecond)
		replica.Stop()
		assert.NoError(t, replica.Err(), "it did not shut down cleanly")
		time.Sleep(300 * time.Millisecond)
		f.startReplica(i, replica.Options)
	}
	assertOnly(t, stop(), "200 alice")
}
