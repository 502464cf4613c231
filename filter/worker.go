// Package filter decides which requests a proxy admits.
//
// It does no I/O and reads no clock. Requests, answers and the time go in;
// verdicts and calls to make come out. Package adapter connects it to Envoy.
//
// One rule makes revocation a promise: a request that arrives at time t is
// admitted only on state that was asked for at or after t minus the lease. The
// control service holds up the other end by waiting out the lease before a
// revoke returns.
package filter

import (
	"bytes"
	"math/rand/v2"
	"strings"

	"github.com/tokengate/tokengate/shared/reason"
)

// RequestID names a request while it waits.
type RequestID uint32

// Verdict is the decision on a request.
type Verdict struct {
	Refusal reason.Reason // None admits
	// Identity is set on admission. It is valid until the Worker's next method call.
	Identity Identity
}

// Worker is the state of one proxy thread. It is not safe for concurrent use.
type Worker struct {
	// Counters holds what has been counted since its reader last zeroed it.
	Counters Counters

	config Config
	random *rand.Rand

	cache    *cache
	stamps   *stamps
	refusals *refusals

	answer    bytes.Buffer
	lastCall  callNumber
	busyUntil Instant
	syncs     syncState
	checks    checkState
	bloom     bloomState

	waiting map[RequestID]*request // not yet decided nor abandoned
	parked  int                    // in some queue, the abandoned included
	woken   []*request             // to be decided again, oldest first
}

// NewWorker returns a worker that knows nothing yet. The seed drives its jitter.
func NewWorker(config Config, seed uint64) *Worker {
	return &Worker{
		config:   config,
		random:   rand.New(rand.NewPCG(seed, 0)), //nolint:gosec // for jitter only
		cache:    newCache(config.CacheSize),
		stamps:   new(stamps),
		refusals: new(refusals),
		checks:   checkState{byToken: map[string]*check{}},
		waiting:  map[RequestID]*request{},
	}
}

// Request decides a request from its Authorization header. If decided is false
// the request must wait, and its verdict will come from NextVerdict. The header's
// memory may be reused once this returns.
func (w *Worker) Request(id RequestID, authorization string, now Instant) (verdict Verdict, decided bool) {
	bearer, refusal := bearerToken(authorization)
	if refusal != reason.None {
		return w.refuse(refusal), true
	}
	r := request{id: id, token: bearer, arrived: now, lastCall: w.lastCall}
	verdict, next := w.decide(&r, now)
	if next.await == nothing {
		return verdict, true
	}
	waiter := r // only a request that waits goes to the heap
	waiter.token = strings.Clone(bearer)
	w.waiting[id] = &waiter
	w.park(&waiter, next, now)
	return Verdict{}, false
}

// Waiting reports whether a request has yet to get its verdict.
func (w *Worker) Waiting(id RequestID) bool { return w.waiting[id] != nil }

// Abandon forgets a waiting request. It will get no verdict.
func (w *Worker) Abandon(id RequestID) {
	delete(w.waiting, id)
}

// NextVerdict returns the verdict on a request that was waiting, if there is one.
// The decision is made now, not when its answer came, so a caller that takes
// verdicts a few at a time never acts on an outdated one.
func (w *Worker) NextVerdict(now Instant) (id RequestID, verdict Verdict, ok bool) {
	for len(w.woken) > 0 {
		r := w.woken[0]
		w.woken[0], w.woken = nil, w.woken[1:]
		w.parked--
		if w.waiting[r.id] != r {
			continue
		}
		verdict, next := w.decide(r, now)
		if next.await == nothing {
			delete(w.waiting, r.id)
			return r.id, verdict, true
		}
		w.park(r, next, now)
	}
	return 0, Verdict{}, false
}

// Idle reports that the worker will have no call to make until a request arrives.
func (w *Worker) Idle(now Instant) bool {
	return w.parked == 0 && len(w.checks.byToken) == 0 && !w.busy(now)
}

func (w *Worker) busy(now Instant) bool {
	// A grace period admits what the worker last heard, so it must keep listening.
	return now < w.busyUntil || w.config.OutageGrace > 0 && w.syncs.started()
}

func (w *Worker) park(r *request, next step, now Instant) {
	w.parked++
	r.answer = nil
	if next.await == aSync {
		w.syncs.waiters = append(w.syncs.waiters, r)
		return
	}
	if !r.missed {
		r.missed = true
		w.Counters.Add(Misses)
	}
	c := w.requireCheck(r.token, next.class, now)
	c.waiters = append(c.waiters, r)
}

// wake has requests decided again. A refusal other than None is their verdict,
// unless the cache can by then admit them.
func (w *Worker) wake(requests []*request, refusal reason.Reason) {
	for _, r := range requests {
		r.refusal = refusal
	}
	w.woken = append(w.woken, requests...)
}
