package filter

import (
	"bytes"
	"slices"
	"time"

	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

const (
	// syncSpacing bounds the cost of a flood: however many Bloom misses arrive,
	// they share one sync in each such interval.
	syncSpacing = 20 * time.Millisecond
	// overtakeAfter is when a second sync is sent past a silent one, so that a
	// frozen replica does not stall the worker for a whole timeout.
	overtakeAfter = 150 * time.Millisecond
	// maxSyncs lets them keep that pace until the first times out.
	maxSyncs = int(callTimeout/overtakeAfter) + 1
)

// syncState is the worker's place in the change log, and its lease.
type syncState struct {
	link     link
	lastSent Instant
	reportAt Instant // when requests that no sync has told of cause one; zero if there are none
	waiters  []*candidate

	cursor      []byte
	behind      bool // the last answer stopped short of the log's tail
	lease       time.Duration
	leaseEnd    Instant // the cache may decide requests that arrived before it
	freshAt     Instant // what SyncAge counts from
	serviceTime int64   // Unix milliseconds, as last heard
	openIssuers []string
}

func (s *syncState) started() bool { return len(s.cursor) > 0 }

func (w *Worker) syncDue(now Instant) bool {
	s := &w.syncs
	silence := now.Sub(s.lastSent)
	switch {
	case silence < syncSpacing, now < s.link.retryAt:
		return false
	case s.link.inFlight >= maxSyncs, s.link.inFlight > 0 && silence < overtakeAfter:
		return false
	case len(s.waiters) > 0, s.reportAt != 0 && now >= s.reportAt:
		return true
	default:
		unfinished := s.behind || w.bloom.behind || s.link.failure != reason.None
		return w.busy(now) && (unfinished || silence >= s.lease/2 || len(w.streams.open) > 0 && silence >= streamSyncSpacing)
	}
}

func (w *Worker) startSync(now Instant) *Call {
	w.Counters.Add(Syncs)
	s := &w.syncs
	if now >= s.leaseEnd && s.link.inFlight == 0 && s.link.failure == reason.None && !s.behind {
		s.freshAt = now // it was idle, which is no fault
	}
	s.link.inFlight++
	s.lastSent, s.reportAt = now, 0
	asked := &wire.SyncRequest{Cursor: s.cursor, BloomCursor: w.bloom.cursor(), Report: w.report(now), Refusals: w.Counters.refusals()}
	return &Call{Path: wire.SyncPath, Body: encode(asked), Timeout: callTimeout, exchange: syncExchange{asked}}
}

type syncExchange struct{ asked *wire.SyncRequest }

func (x syncExchange) answered(w *Worker, call *Call, body Body, _ Instant) error {
	answer := new(wire.SyncResponse)
	if err := w.decode(body, syncBounds, answer.UnmarshalVT); err != nil {
		return err
	}
	if len(answer.Cursor) == 0 || answer.Bloom != nil && len(answer.Bloom.Cursor) == 0 {
		return errIncomplete
	}
	// A cursor goes back in every sync, and the service would refuse a huge one for good.
	if max(len(answer.Cursor), len(answer.Bloom.GetCursor())) > wire.MaxCursor || len(answer.OpenIssuers) > wire.MaxOpenIssuers {
		return errOversized
	}
	w.syncs.link.answered(call)
	// An answer that another has overtaken starts in the wrong place.
	if bytes.Equal(x.asked.Cursor, w.syncs.cursor) {
		w.applySync(call, answer)
		w.bloom.follow(call, x.asked.BloomCursor, answer)
	}
	w.wakeSyncWaiters(reason.None)
	return nil
}

func (syncExchange) failed(w *Worker, call *Call, cause reason.Reason, now Instant) {
	w.wakeSyncWaiters(w.syncs.link.failed(call, cause, now))
}

func (w *Worker) wakeSyncWaiters(refusal reason.Reason) {
	w.wake(w.syncs.waiters, refusal)
	w.syncs.waiters = nil
}

func (w *Worker) applySync(call *Call, answer *wire.SyncResponse) {
	s := &w.syncs
	restarts := answer.Restart || !s.started() || slices.ContainsFunc(answer.Events, outdatesEverything)
	if restarts {
		w.restart()
	}
	w.doubtStreams(answer.Events, restarts)
	for _, e := range answer.Events {
		w.stamps.stamp(e.GetHash(), w.lastCall)
	}
	s.cursor, s.serviceTime, s.openIssuers = answer.Cursor, answer.NowUnixMs, answer.OpenIssuers
	if s.behind = answer.LeaseMs == 0; !s.behind {
		s.lease = min(milliseconds(int64(answer.LeaseMs)), wire.MaxLease)
		s.leaseEnd = max(s.leaseEnd, call.sent.Add(s.lease))
		s.freshAt = max(s.freshAt, call.sent)
	}
}

func outdatesEverything(e *wire.Event) bool {
	switch e.GetKind() {
	case wire.Event_KIND_CHANGED:
		return false
	case wire.Event_KIND_CLEARED:
		return true
	default:
		return true // a newer service's event could mean anything
	}
}

// restart disowns everything learned or asked so far, as anything may have been missed.
func (w *Worker) restart() {
	w.Counters.Add(Restarts)
	w.stamps.stampAll(w.lastCall)
	clear(w.refusals[:])
	w.bloom.replace(nil)
}
