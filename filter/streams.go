package filter

import (
	"cmp"
	"slices"
	"time"

	"github.com/tokengate/tokengate/filter/header"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

const (
	sweepSpacing = 50 * time.Millisecond
	// streamPatience is how long a stream runs on while the worker cannot tell whether
	// it should. With the default lease and a sweep, that is under a second.
	streamPatience = 650 * time.Millisecond
	// streamSyncSpacing keeps a long lease from delaying the news.
	streamSyncSpacing = 250 * time.Millisecond
	// stall is a gap between sweeps which means that the worker itself did not run.
	stall = 4 * sweepSpacing
)

// stream is the state of an admitted request that must end with its token.
//
// It may outlive the token and even the session, and then the service can no longer
// vouch for it. So only an event that names one of its dependencies exactly puts it in
// doubt: a shared stamp would end it for a stranger's logout.
type stream struct {
	watched   bool
	position  int     // in streamState.open
	heededAt  Instant // its first sweep, or its first after a stall
	wasQueued bool    // some queue may still point to it

	doubt     callNumber // nonzero while it needs a recheck with this number or a higher one
	goodUntil Instant    // no revoke that the doubt may stand for returned before it
	askAt     Instant    // when to recheck, or recheck again
	asks      int
	queued    bool

	ending reason.Reason
	endsAt Instant
}

type streamState struct {
	open    []*admission
	ending  []*admission
	sweptAt Instant
	sweepAt Instant
}

// isStreamType reports whether a content type is that of gRPC, gRPC-Web, Connect's
// streams or server-sent events. On the wire a unary gRPC call is a stream too.
func isStreamType(contentType string) bool {
	if len(contentType) < len("application/grpc") {
		return false
	}
	// This runs for every response, and one letter of the subtype rules out most.
	var prefix string
	switch {
	case contentType[len("text/")]|0x20 == 'e':
		prefix = "text/event-stream"
	case contentType[len("application/")]|0x20 == 'g':
		prefix = "application/grpc"
	case contentType[len("application/")]|0x20 == 'c':
		prefix = "application/connect+"
	default:
		return false
	}
	_, found := header.CutPrefixFold(contentType, prefix)
	return found
}

func (w *Worker) watch(a *admission) {
	s := &w.streams
	a.stream = stream{watched: true, position: len(s.open)}
	s.open = append(s.open, a)
	if w.stamps.outdate(a.proof, w.lastCall) { // while its response was awaited
		w.doubt(a, 0)
	}
}

func (w *Worker) unwatch(a *admission) {
	open := w.streams.open
	last := len(open) - 1
	open[a.position], open[last].position = open[last], a.position
	open[last], w.streams.open = nil, open[:last]
	a.stream = stream{}
}

// doubt has a stream rechecked by a call that is yet to be sent. A goodUntil of zero
// stands for the next sweep.
func (w *Worker) doubt(a *admission, goodUntil Instant) {
	if a.doubt == 0 {
		a.goodUntil, a.asks = goodUntil, 0
	}
	a.doubt, a.askAt = w.lastCall+1, 0
}

// doubtStreams applies a sync's events to the open streams, before its lease is taken.
func (w *Worker) doubtStreams(events []*wire.Event, restarted bool) {
	if len(w.streams.open) == 0 || len(events) == 0 && !restarted {
		return
	}
	changed := make(map[uint64]bool, len(events))
	for _, e := range events {
		changed[e.GetHash()] = true
	}
	for _, a := range w.streams.open {
		for hashes := a.proof.dependencies(); len(hashes) > 0; hashes = hashes.rest() {
			if restarted || changed[hashes.first()] {
				w.doubt(a, w.syncs.leaseEnd)
				w.streams.sweepAt = 0
			}
		}
	}
}

// sweep looks after every open stream's deadlines.
func (w *Worker) sweep(now Instant) {
	s := &w.streams
	if len(s.open) == 0 || now < s.sweepAt {
		return
	}
	stalled := now.Sub(s.sweptAt) > stall
	s.sweptAt, s.sweepAt = now, now.Add(sweepSpacing)
	for _, a := range s.open {
		if a.heededAt == 0 || stalled {
			a.heededAt = now
		}
		if a.doubt == 0 && a.policy.endsAtExpiry && now >= a.proof.expiresAt() {
			w.doubt(a, now) // use elsewhere may have moved an idle deadline
		}
		switch {
		case a.outstays(w.syncs.leaseEnd.Add(w.grace()), now):
			w.end(a, cmp.Or(w.syncs.link.failure, reason.ControlUnreachable))
		case a.ending != reason.None:
			if now >= a.endsAt {
				w.end(a, a.ending)
			}
		case a.doubt != 0:
			w.pursue(a, now)
		}
	}
}

// outstays reports whether the patience for a stream has run out. A worker that has
// just woken first gets the time for a few calls, so that its own stall ends nothing.
func (a *admission) outstays(goodUntil, now Instant) bool {
	return now.Sub(goodUntil) >= streamPatience && now.Sub(a.heededAt) >= streamPatience/2
}

func (w *Worker) pursue(a *admission, now Instant) {
	l := w.laneOf(a.proof, string(a.proof.token()))
	a.goodUntil = cmp.Or(a.goodUntil, now)
	switch {
	case a.outstays(a.goodUntil, now):
		w.end(a, cmp.Or(l.rechecks.link.failure, reason.ControlUnreachable))
	case !a.queued && now >= a.askAt:
		if queue := &l.rechecks.queue; len(*queue) > 2*len(w.streams.open) {
			// Streams can close faster than slow calls take them from the queue.
			*queue = slices.DeleteFunc(*queue, func(a *admission) bool { return !a.watched })
		}
		a.queued, a.wasQueued = true, true
		l.rechecks.add(a, now)
		w.lanes.activate(l)
	}
}

func (w *Worker) end(a *admission, why reason.Reason) {
	if a.endsAt != never {
		a.ending, a.endsAt, a.wasQueued = cmp.Or(a.ending, why), never, true
		w.streams.ending = append(w.streams.ending, a)
	}
}

// nextEnding returns the verdict that ends a stream, if one is due.
func (w *Worker) nextEnding(now Instant) (RequestID, *Verdict) {
	w.sweep(now)
	for s := &w.streams; len(s.ending) > 0; {
		a := s.ending[0]
		if s.ending[0], s.ending = nil, s.ending[1:]; a.watched {
			w.Counters.Add(StreamsEnded)
			w.verdict = Verdict{Refusal: a.ending, policy: a.policy, origin: a.origin}
			w.release(a)
			return a.id, &w.verdict
		}
	}
	return 0, nil
}
