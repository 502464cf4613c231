package filter_test

import (
	"bytes"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/shared/bloom"
	"github.com/tokengate/tokengate/shared/wire"
)

// mostForAnAnswer is all that one may allocate, garbage included.
const mostForAnAnswer = 48 << 20

func allocatedBy(do func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// callOf returns a worker's call to a path. A check is for a full batch.
func callOf(t *testing.T, path string) (*rig, *flight) {
	t.Helper()
	r, cached := started(t, limited("subject", "10/1s", ""))
	r.keepsOpen, r.edition = true, 1
	stream := r.send("authorization", "Bearer "+cached, "content-type", "application/grpc")
	r.take(wire.DrawPath).deliver()
	require.Equal(t, "alice", stream.outcome)
	r.ask(cached)
	for range wire.MaxBatch {
		r.ask(r.issue("bob"))
	}
	r.announce(subjectHash("alice"))
	r.skip(lease)
	r.take(wire.SyncPath).deliver()
	r.skip(lease)
	return r, r.take(path)
}

func batchOf(result *wire.CheckResult) []byte {
	return must(results(slices.Repeat([]*wire.CheckResult{result}, wire.MaxBatch)...).MarshalVT())
}

func liveAs(identity *wire.Identity, dependencies int) *wire.CheckResult {
	return &wire.CheckResult{Live: &wire.Live{Identity: identity, RemainingMs: 60_000, RecheckMs: 60_000, Dependencies: make([]uint64, dependencies)}}
}

func TestOversizedAnswersAreRefusedInLittleMemory(t *testing.T) {
	sync := func(answer *wire.SyncResponse) []byte { return must(answer.MarshalVT()) }
	cursor, long := []byte{1}, make([]byte, wire.MaxCursor+1)
	huge, emptyItems := make([]byte, 32<<20), func(n int) []byte { return bytes.Repeat([]byte{1<<3 | 2, 0}, n) }
	snapshot := bloom.New(1)
	snapshot.Cursor = long
	for _, c := range []struct {
		name, path string
		body       []byte
	}{
		{"a huge sync", wire.SyncPath, sync(&wire.SyncResponse{Cursor: cursor, Bloom: &wire.BloomDelta{Cursor: cursor, Fingerprints: make([]uint64, 1<<19)}})},
		{"empty events", wire.SyncPath, append(sync(&wire.SyncResponse{Cursor: cursor}), bytes.Repeat([]byte{3<<3 | 2, 0}, 2_000_000)...)},
		{"open issuers", wire.SyncPath, sync(&wire.SyncResponse{Cursor: cursor, OpenIssuers: make([]string, wire.MaxOpenIssuers+1)})},
		{"a long cursor", wire.SyncPath, sync(&wire.SyncResponse{Cursor: long})},
		{"a long Bloom cursor", wire.SyncPath, sync(&wire.SyncResponse{Cursor: cursor, Bloom: &wire.BloomDelta{Cursor: long}})},
		{"a huge check", wire.CheckPath, huge},
		{"empty results", wire.CheckPath, emptyItems(4_000_000)},
		{"empty roles", wire.CheckPath, batchOf(liveAs(&wire.Identity{Subject: "a", Roles: make([]string, 16_000)}, 1))},
		{"long marks", wire.CheckPath, batchOf(&wire.CheckResult{Pending: make([]byte, wire.MaxPendingMark+1)})},
		{"a huge result", wire.RecheckPath, must(results(liveAs(&wire.Identity{Subject: "a", Roles: make([]string, 4_000_000)}, 1)).MarshalVT())},
		{"a huge draw", wire.DrawPath, huge},
		{"empty draws", wire.DrawPath, emptyItems(30_000)},
		{"a snapshot's long cursor", wire.SnapshotPath, must(snapshot.Snapshot())},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, f := callOf(t, c.path)
			var err error
			assert.Less(t, allocatedBy(func() { err = r.worker.Answered(f.Call, bytes.NewReader(c.body), r.now) }), mostForAnAnswer)
			require.Error(t, err)
			assert.Regexp(t, "too large|too many fields|out of range", err.Error())
			assert.Equal(t, "carol", r.use(r.issue("carol")))
		})
	}
}

func TestTheLargestRealAnswersAreTaken(t *testing.T) {
	const changes = 16 * 4096 // all that a replica keeps of each shard
	_, f := callOf(t, wire.SyncPath)
	f.with(&wire.SyncResponse{
		Cursor: make([]byte, 512), Events: slices.Repeat([]*wire.Event{changed(math.MaxUint64)}, changes),
		Bloom: &wire.BloomDelta{Cursor: make([]byte, 512), Fingerprints: make([]uint64, changes)},
	})
	assert.Less(t, allocatedBy(f.deliver), mostForAnAnswer)

	r, f := callOf(t, wire.CheckPath)
	f.answer = batchOf(liveAs(&wire.Identity{Subject: "big", Roles: slices.Repeat([]string{"abcdef"}, 1000), Phantom: strings.Repeat("a", 16<<10)}, 8))
	assert.Less(t, allocatedBy(f.deliver), mostForAnAnswer)
	r.run(30 * time.Millisecond)
	assert.Positive(t, tally(r.asked)["big"])
}

func TestAnAnswerWithTooManyDependenciesAdmitsNobody(t *testing.T) {
	r, _ := started(t)
	a := r.ask(r.issue("bob"))
	r.take(wire.CheckPath).with(results(liveAs(&wire.Identity{Subject: "bob"}, wire.MaxDependencies+1))).deliver()
	assert.Equal(t, "control_unreachable", a.outcome)
}

func TestAHugeLeaseIsCutToTheLongestThatAServiceGrants(t *testing.T) {
	r, cached := started(t)
	r.skip(lease)
	r.take(wire.SyncPath).with(&wire.SyncResponse{Cursor: r.cursor(len(r.log)), LeaseMs: math.MaxUint32}).deliver()
	r.revoke(cached)
	r.skip(wire.MaxLease)
	assert.Equal(t, "revoked", r.use(cached))
}

func TestAHugeRetryTimeShutsALimitForOnePeriodAtMost(t *testing.T) {
	r, cached := started(t, limited("subject", "10/1s", ""))
	a := r.ask(cached)
	r.take(wire.DrawPath).with(&wire.DrawResponse{Results: []*wire.Drawn{{RetryMs: math.MaxInt64}}}).deliver()
	assert.Equal(t, "rate_limited", a.outcome)
	r.skip(time.Second + wire.MaxHoldMs*time.Millisecond)
	assert.Equal(t, "alice", r.use(cached))
}
