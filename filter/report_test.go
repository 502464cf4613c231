package filter_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

func TestASyncReportsWhatTheWorkerHasDone(t *testing.T) {
	r, cached := withBloom(t)
	r.worker.Name(7, []byte(strings.Repeat("x", 1000)), r.now)
	r.use(cached)
	r.use("garbage")
	r.skip(time.Minute)
	r.ask(cached)

	var asked wire.SyncRequest
	require.NoError(t, asked.UnmarshalVT(r.take(wire.SyncPath).Body))
	require.NotNil(t, asked.Report.BloomFill)
	assert.Equal(t, &wire.WorkerReport{
		Id: 7, Proxy: []byte(strings.Repeat("x", wire.MaxProxyName)), AgeMs: 60_000, Requests: 4, Hits: 1, Misses: 1, BloomFill: asked.Report.BloomFill,
	}, asked.Report)
	assert.Equal(t, []*wire.RefusalCount{{Reason: "malformed", Count: 1}}, asked.Refusals)
	assert.EqualValues(t, 1, r.count(filter.LeaseLapses))
}

func TestSyncAgeGrowsInAnOutageButNotWhileIdle(t *testing.T) {
	r, cached := started(t)
	age := func() time.Duration {
		age, syncing := r.worker.SyncAge(r.now)
		require.True(t, syncing)
		return age
	}
	r.run(time.Second)
	assert.Less(t, age(), lease)

	r.run(time.Minute)
	_, syncing := r.worker.SyncAge(r.now)
	assert.False(t, syncing)
	r.ask(cached)
	r.work()
	assert.Zero(t, age())

	r.outage = reason.ControlUnreachable
	for range 5 {
		r.ask(cached)
		r.run(time.Second)
	}
	assert.Equal(t, 5*time.Second, age())
}

func TestRequestsThatNeedNoSyncAreStillReported(t *testing.T) {
	r := newRig(t)
	for range 100 {
		r.ask("garbage")
		r.run(50 * time.Millisecond)
	}
	assert.False(t, r.worker.Idle(r.now))
	r.run(time.Minute)
	assert.EqualValues(t, 3, r.count(filter.Syncs))
	assert.True(t, r.worker.Idle(r.now))
}
