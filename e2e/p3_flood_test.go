package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const floodSize = 20_000

func TestP3_AFloodOfForgeriesCostsBoundedWork(t *testing.T) {
	f := newFleet(t, fleetOptions{})
	cached := f.login("alice")
	f.awaitBloom(4)
	f.expect("200 alice", cached)

	started, checks, syncs, commands := time.Now(), f.count("checks"), f.count("syncs"), f.redisCommands()
	stop := load(t, f.lanes(), 64, forgeries)
	logins := 0
	require.Eventually(t, func() bool {
		logins++
		f.expect("200 bob", f.login("bob"))
		f.expect("200 alice", cached)
		return f.count("refused_unknown") > floodSize
	}, eventually, 50*time.Millisecond)
	assertOnly(t, stop(), "401 unknown")

	// The bounds grow with time and workers, never with the flood.
	checks, syncs, commands = f.count("checks")-checks, f.count("syncs")-syncs, f.redisCommands()-commands
	workerSeconds := 4 * (time.Since(started).Seconds() + 2)
	assert.Less(t, float64(checks), 50*workerSeconds+4*float64(logins))
	assert.Less(t, float64(syncs), 100*workerSeconds)
	assert.Less(t, float64(commands), 16*100*workerSeconds+20*float64(logins))
	assert.Greater(t, f.count("bloom_refusals"), uint64(floodSize/2))
}

func TestP3_WithNoBloomFilterCachedTokensStillGetIn(t *testing.T) {
	f := newFleet(t, fleetOptions{filter: `,"bloom":false`})
	cached := f.login("alice")
	f.expect("200 alice", cached)

	// All on one worker, so that the flood outruns its budget on a slow machine too.
	started := time.Now()
	stop := load(t, f.lanes()[:1], 64, forgeries)
	require.Eventually(t, func() bool {
		f.expect("200 alice", cached)
		return f.count("refused_overloaded") > 2000
	}, eventually, 50*time.Millisecond)
	assertOnly(t, stop(), "401 unknown", "503 overloaded")

	assert.Less(t, float64(f.count("checks")), 1000*(time.Since(started).Seconds()+1)+100)
	assert.Zero(t, f.count("bloom_loads"))
	stats := f.redisClient().Info(t.Context(), "commandstats").Val()
	assert.Regexp(t, `cmdstat_hgetall:calls=\d{1,2},`, stats, "forgeries reached Redis")
	f.await("200 bob", f.login("bob"))
}
