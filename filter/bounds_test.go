package filter_test

import (
	"fmt"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// crowd is the outcome of many requests that stay.
type crowd struct {
	overloaded int
	mebibytes  int // that the worker then holds
}

// crowd keeps nothing of its requests, so that the heap shows what the worker does.
func (r *rig) crowd(requests int, fields func(i int) []string) (c crowd) {
	const firstID = 1 << 24 // apart from those of the rig
	before := liveHeap()
	for i := range requests {
		verdict := r.worker.Request(filter.RequestID(firstID+i), r.headers(fields(i)...), r.now)
		if verdict != nil && verdict.Refusal == reason.Overloaded {
			c.overloaded++
		}
	}
	c.mebibytes = (liveHeap() - before) >> 20
	r.t.Cleanup(func() { runtime.KeepAlive(r) })
	return c
}

func (r *rig) disperse(requests int) {
	for i := range requests {
		r.worker.Finish(filter.RequestID(1<<24 + i))
	}
}

func bearing(text string) []string { return []string{"authorization", "Bearer " + text} }

func TestWaitingRequestsAreBounded(t *testing.T) {
	const requests = 40_000
	for name, c := range map[string]struct {
		setting string
		places  int
		fields  func(r *rig, cached string, i int) []string
	}{
		"for a sync":     {withCookie, 32_768, func(_ *rig, cached string, _ int) []string { return bearing(cached) }},
		"for a check":    {withCookie, 8192, func(r *rig, _ string, _ int) []string { return bearing(r.forge()) }},
		"for a provider": {everyIssuer, 4096, func(_ *rig, _ string, i int) []string { return bearing("outside" + strconv.Itoa(i)) }},
		"for a draw":     {limited("ip", "1/1s", ""), 16_384, func(*rig, string, int) []string { return nil }},
	} {
		t.Run(name, func(t *testing.T) {
			r, cached := started(t, c.setting)
			r.skip(lease)
			r.source = "192.0.2.9:1"
			got := r.crowd(requests, func(i int) []string { return c.fields(r, cached, i) })
			assert.Equal(t, requests-c.places, got.overloaded)
			assert.Less(t, got.mebibytes, 24)

			r.disperse(requests)
			r.run(5 * time.Second)
			r.requireNothingHeld()
		})
	}
}

func TestTheTokensOfWaitingRequestsAreBounded(t *testing.T) {
	const requests = 4000
	r, cached := started(t, withCookie)
	r.kind = token.JWT
	cookies := "sid=" + r.issue("bob")
	for i := range 7 { // these take no place, as they are refused at once
		cookies += "; sid=" + r.mint(strconv.Itoa(i)+strings.Repeat("a", 5900), -time.Hour)
	}
	got := r.crowd(requests, func(int) []string { return []string{"cookie", cookies} })
	assert.Greater(t, got.overloaded, requests/2)
	assert.Less(t, got.mebibytes, 112)

	r.skip(lease)
	a := r.ask(cached)
	r.disperse(requests)
	assert.Equal(t, "alice", r.await(a), "a cached token has a reserve")
	r.run(3 * time.Second)
	r.requireNothingHeld()
}

func TestRequestsInProgressAndStreamsAreBounded(t *testing.T) {
	for contentType, c := range map[string]struct{ subject, requests, least int }{
		"text/plain": {5900, 20_000, 14_000}, "application/grpc": {1, 320_000, 250_000},
	} {
		r := newRig(t)
		r.kind = token.JWT
		text := r.issue(strings.Repeat("a", c.subject))
		r.use(text)
		fields := append(bearing(text), "content-type", contentType)
		got := r.crowd(c.requests, func(int) []string { return fields })
		assert.Positive(t, got.overloaded)
		assert.Greater(t, c.requests-got.overloaded, c.least)
		assert.Less(t, got.mebibytes, 144)
		assert.EqualValues(t, got.overloaded, r.refusals())

		r.disperse(c.requests)
		assert.Len(t, r.use(text), c.subject)
		r.requireNothingHeld()
	}
}

func TestClosedStreamsDoNotPileUpBehindSilentRechecks(t *testing.T) {
	const streams = 2000
	r, cached := started(t)
	fields := append(bearing(cached), "content-type", "application/grpc")
	for range 20 {
		r.crowd(streams, func(int) []string { return fields })
		r.announce(subjectHash("alice"))
		r.skip(lease / 2)
		r.take(wire.SyncPath).deliver()
		r.disperse(streams)
		a := r.ask(cached)
		r.take(wire.CheckPath).deliver()
		require.Equal(t, "alice", a.outcome)
	}
	lane := fieldAt(fieldAt(reflect.ValueOf(r.worker).Elem(), "lanes.byRealm").Index(0), "usual").Elem()
	assert.LessOrEqual(t, fieldAt(lane, "rechecks.queue").Len(), 2*streams+1)
	assert.Len(t, r.network, 16, "calls of one kind at once")
}

func TestTablesStayTheSameSizeWhenOverfilled(t *testing.T) {
	r, _ := started(t, `"cache_size":1000`, limited("subject", "10/1s", ""))
	r.pageSize = 0
	fill := func(from, to int) int {
		for i := from; i < to; i += 200 {
			for j := range 200 {
				revoked := r.issue("gone")
				r.sessions[revoked].revoked = true
				r.ask(revoked)
				r.ask(r.issue(strconv.Itoa(i + j)))
			}
			r.run(3 * time.Millisecond)
			require.Equal(t, 200, tally(r.asked)["revoked"])
			require.Zero(t, tally(r.asked)[waiting])
			r.asked, r.log = r.asked[:0], r.log[:1]
			clear(r.sessions)
			clear(r.buckets)
		}
		return liveHeap()
	}
	warm := fill(0, 2000)
	assert.Less(t, fill(2000, 40_000), warm+1<<19, "with 16,384 places each for refusals and allowances")
	runtime.KeepAlive(r)
}

func TestTheLargestConfigurationTakesLittleMemory(t *testing.T) {
	routesOf := func(n int) string {
		routes := make([]string, n)
		for i := range routes {
			routes[i] = fmt.Sprintf(`{"prefix":"/%d/a/b/c","issuers":["i%[1]d"],"limits":[{"name":"l%[1]d","per":"ip","rate":"1/1s"}]}`, i)
		}
		return `"routes":[` + strings.Join(routes, ",") + `]`
	}
	before := liveHeap()
	r := newRig(t, routesOf(10_000))
	assert.Less(t, liveHeap()-before, 48<<20)
	runtime.KeepAlive(r)

	for setting, want := range map[string]string{routesOf(10_001): "10000", routesOf(100_000): "larger than 1 MiB"} {
		var err error
		assert.Less(t, allocatedBy(func() { _, err = parse(`{"cluster":"c","key":"k",` + setting + `}`) }), 128<<20)
		assert.ErrorContains(t, err, want)
	}
}
