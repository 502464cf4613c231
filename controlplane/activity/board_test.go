package activity

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/shared/wire"
)

func syncOf(id uint64, age time.Duration, requests, revoked uint64) *wire.SyncRequest {
	return &wire.SyncRequest{
		Report:   &wire.WorkerReport{Id: id, AgeMs: age.Milliseconds(), Requests: requests},
		Refusals: []*wire.RefusalCount{{Reason: "revoked", Count: revoked}, {Reason: "of a later release", Count: 9}},
	}
}

func TestEachRequestCountsOnce(t *testing.T) {
	began := time.Now()
	b := NewBoard(began)
	totalAfter := func(elapsed time.Duration, request *wire.SyncRequest) Traffic {
		b.Hear(request, "", began.Add(elapsed))
		totals, _ := b.Read(began.Add(elapsed))
		return totals
	}

	assert.Zero(t, totalAfter(time.Second, new(wire.SyncRequest)).Requests, "an earlier release sends no report")
	assert.Zero(t, totalAfter(time.Second, syncOf(1, time.Minute, 1000, 5)).Requests, "it is older than the board")
	assert.Equal(t, Traffic{Requests: 10, Refusals: map[string]uint64{"revoked": 2}}, totalAfter(2*time.Second, syncOf(1, time.Minute, 1010, 7)))
	assert.EqualValues(t, 10, totalAfter(2*time.Second, syncOf(1, time.Minute, 1005, 6)).Requests, "overtaken")
	assert.EqualValues(t, 13, totalAfter(3*time.Second, syncOf(2, time.Second, 3, 0)).Requests, "a new worker")
	assert.EqualValues(t, 13, totalAfter(time.Hour, syncOf(2, time.Hour-2*time.Second, 3, 0)).Requests, "forgotten and back")
	assert.EqualValues(t, 14, totalAfter(time.Hour, syncOf(2, time.Hour-2*time.Second, 4, 0)).Requests)
}

func TestTheBoardIsBoundedAndForgets(t *testing.T) {
	now := time.Now()
	b := NewBoard(now)
	for id := range uint64(maxWorkers + 10) {
		b.Hear(syncOf(id, 0, 1, 0), "", now)
	}
	b.Hear(syncOf(7, 0, 1, 0), "", now.Add(time.Minute))
	_, workers := b.Read(now.Add(time.Minute))
	require.Len(t, workers, maxWorkers)
	assert.Equal(t, "0000000000000007", workers[0].ID)

	_, workers = b.Read(now.Add(memory + time.Second))
	assert.Len(t, workers, 1)
}

func TestWhatJSONCannotHoldIsLeftOut(t *testing.T) {
	b := NewBoard(time.Now())
	b.Hear(&wire.SyncRequest{Report: &wire.WorkerReport{Proxy: []byte("a\xff" + strings.Repeat("b", 1000)), BloomFill: new(float32(math.NaN()))}}, "", time.Now())
	_, workers := b.Read(time.Now())
	assert.Equal(t, "a\uFFFD"+strings.Repeat("b", wire.MaxProxyName-2), workers[0].Proxy)
	assert.Nil(t, workers[0].BloomFill)
}

func TestMetricsCoverTheLastMinute(t *testing.T) {
	b := NewBoard(time.Now())
	assert.Zero(t, testutil.ToFloat64(b.Collector()))
	for id, fill := range []float32{0.75, 0.5, 0.25} {
		b.Hear(&wire.SyncRequest{Report: &wire.WorkerReport{Id: uint64(id), BloomFill: &fill}}, "", time.Now().Add(time.Duration(id-1)*2*time.Minute))
	}
	workers, fullest := b.survey(time.Now().Add(-time.Minute))
	assert.Equal(t, 2, workers)
	assert.InDelta(t, 0.5, fullest, 0)
	assert.Equal(t, 2, testutil.CollectAndCount(b.Collector()))
}
