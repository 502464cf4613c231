// Package filter decides which requests a proxy admits.
//
// It does no I/O and reads no clock. Requests, answers and the time go in;
// verdicts and calls to make come out. Package adapter connects it to Envoy.
//
// One rule makes revocation a promise: a request that arrives at time t is
// admitted only on state that was asked for at or after t minus the lease. The
// control service holds up the other end by waiting out the lease before a
// revoke returns. The setting outage_grace, which is off by default, is the one exception.
package filter

import (
	"math/rand/v2"

	"github.com/tokengate/tokengate/filter/route"
	"github.com/tokengate/tokengate/shared/reason"
)

// RequestID names a request until it has finished.
type RequestID uint32

// Worker is the state of one proxy thread. It is not safe for concurrent use.
type Worker struct {
	Counters Counters // since the worker began

	name   name
	config *Config
	routes *route.Table
	random *rand.Rand

	cache      *cache
	stamps     *stamps
	refusals   *refusals
	allowances *allowances // nil if there are no limits

	answer    []byte
	results   checkResults
	lastCall  callNumber
	busyUntil Instant
	syncs     syncState
	lanes     lanes
	draws     drawState
	bloom     bloomState

	// Reused by each request.
	current    request
	candidates [maxSessionCookies + 1]candidate
	chosen     entry
	verdict    Verdict
	scratch    []byte

	waiting       map[RequestID]*request // not yet decided nor finished
	parked        int                    // places taken in some queue, by the finished too
	parkedBytes   int                    // of their tokens
	woken         []*request             // to be decided again, oldest first
	spareRequests spares[request]

	admissions admissions
	streams    streamState
}

// NewWorker returns a worker that knows nothing yet. The seed drives its jitter and its hashes.
func NewWorker(config *Config, seed uint64) *Worker {
	w := &Worker{
		config:     config,
		routes:     route.NewTable(config.patterns),
		random:     rand.New(rand.NewPCG(seed, 0)), //nolint:gosec // for jitter only
		cache:      newCache(config.cacheSize, seed),
		stamps:     new(stamps),
		refusals:   new(refusals),
		lanes:      lanes{byRealm: make([]realmLanes, len(config.realms))},
		draws:      drawState{byHash: map[uint64]*draw{}},
		waiting:    map[RequestID]*request{},
		admissions: admissions{others: map[RequestID]*admission{}},
	}
	if len(config.limits) > 0 {
		w.allowances = new(allowances)
	}
	return w
}

// Request decides a request from its headers. If it returns nil the request must
// wait, and its verdict will come from NextVerdict. Once the headers' Edits are made,
// their memory may be reused. Finish must follow in the end.
func (w *Worker) Request(id RequestID, headers *Headers, now Instant) *Verdict {
	w.countRequest(now)
	r := w.read(id, headers, now)
	verdict := w.decide(r, now)
	if verdict == nil {
		r = w.detach(r) // only a request that waits takes memory of its own
		w.waiting[id] = r
		w.parkUndecided(r, now)
	}
	return verdict
}

// Waiting reports whether a request has yet to get its verdict.
func (w *Worker) Waiting(id RequestID) bool { return w.waiting[id] != nil }

// NextVerdict returns the verdict that ends an open stream, or that on a request which
// was waiting, or nil. The decision is made now, not when its answer came, so a caller
// that takes verdicts a few at a time never acts on an outdated one.
func (w *Worker) NextVerdict(now Instant) (RequestID, *Verdict) {
	if id, verdict := w.nextEnding(now); verdict != nil {
		return id, verdict
	}
	for len(w.woken) > 0 {
		r := w.woken[0]
		w.woken[0], w.woken = nil, w.woken[1:]
		w.parked, r.places = w.parked-1, r.places-1
		if w.waiting[r.id] != r {
			w.retire(r)
			continue
		}
		if verdict := w.decide(r, now); verdict != nil {
			delete(w.waiting, r.id)
			w.retire(r)
			return r.id, verdict
		}
		w.parkUndecided(r, now)
	}
	return 0, nil
}

// Idle reports that the worker will have no call to make until a request or a
// response arrives.
func (w *Worker) Idle(now Instant) bool {
	return w.parked == 0 && len(w.lanes.active) == 0 && len(w.draws.byHash) == 0 && w.syncs.reportAt == 0 && !w.busy(now)
}

func (w *Worker) busy(now Instant) bool {
	// A grace period admits what the worker last heard, so it must keep listening.
	return now < w.busyUntil || len(w.streams.open) > 0 || w.config.outageGrace > 0 && w.syncs.started()
}

func (w *Worker) parkUndecided(r *request, now Instant) {
	if r.draw != nil {
		w.parked, r.places = w.parked+1, r.places+1
		r.draw.waiters, r.draw = append(r.draw.waiters, r), nil
	}
	for i := range r.candidates {
		if c := &r.candidates[i]; c.next.await != nothing && !c.parked {
			w.park(c, now)
		}
	}
}

func (w *Worker) park(c *candidate, now Instant) {
	w.parked, c.request.places = w.parked+1, c.request.places+1
	c.parked, c.answer = true, nil
	if c.next.await == aSync {
		if c.next.class == known && !c.request.lapsed {
			c.request.lapsed = true
			w.Counters.Add(LeaseLapses)
		}
		w.syncs.waiters = append(w.syncs.waiters, c)
		return
	}
	if !c.request.missed {
		c.request.missed = true
		w.Counters.Add(Misses)
	}
	w.lanes.countWaiters(c.next.lane, 1)
	shared := w.requireCheck(c.next.lane, c.token, c.next.class, now)
	shared.waiters = append(shared.waiters, c)
}

// wake has candidates judged again. A refusal other than None stands, unless the
// cache can by then admit them.
func (w *Worker) wake(candidates []*candidate, refusal reason.Reason) {
	for _, c := range candidates {
		c.parked, c.refusal, c.ground, c.next = false, refusal, byRule, step{}
		w.woken = append(w.woken, c.request)
	}
}
