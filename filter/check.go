package filter

import (
	"cmp"

	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

// check is one token's question to the service, shared by all who need it.
type check struct {
	token   string
	class   class
	began   Instant
	waiters []*candidate
	room    [1]*candidate // spares the usual check an allocation

	// Set while a provider is being asked.
	pending []byte
	pollAt  Instant
}

func (w *Worker) requireCheck(l *lane, bearer string, class class, now Instant) *check {
	c := l.byToken[bearer]
	if c == nil {
		c = &check{token: bearer, class: class, began: now}
		c.waiters, l.byToken[bearer] = c.room[:0], c
		l.checks.add(c, now)
		l.budgets[class].pending++
		w.lanes.activate(l)
	}
	return c
}

func (w *Worker) startChecks(l *lane) *Call {
	x := &checkExchange{l, l.checks.take()}
	w.Counters.Add(CheckCalls)

	asked := &wire.CheckRequest{Tokens: make([]string, len(x.batch)), Issuers: l.realm.issuers, Phantom: l.realm.phantom}
	for i, c := range x.batch {
		asked.Tokens[i] = c.token
		if c.pending == nil {
			w.Counters.Add(Checks)
			continue
		}
		if asked.Pending == nil {
			asked.Pending = make([][]byte, len(x.batch))
		}
		asked.Pending[i] = c.pending
	}
	return &Call{Path: wire.CheckPath, Body: encode(asked), Timeout: callTimeout, exchange: x}
}

type checkExchange struct {
	lane  *lane
	batch []*check
}

func (x *checkExchange) answered(w *Worker, call *Call, body Body, now Instant) error {
	results, err := w.decodeResults(body, len(x.batch))
	if err != nil {
		return err
	}
	l := x.lane
	l.checks.link.answered(call)
	for i, c := range x.batch {
		result := &results[i]
		isPending := len(result.GetPending()) > 0
		if isPending && l.postpone(c, result.Pending, now) {
			continue
		}
		w.lanes.finish(l, c, now)
		switch {
		case isPending:
			w.wake(c.waiters, reason.IssuerDown)
		case result.GetRefusal() != nil:
			w.checkRefused(l, c, call, result.Refusal, now)
		case result.GetLive() != nil:
			w.lanes.learn(l.realm, c.token, now)
			w.checkPassed(l.realm, c, call, result.Live)
		default:
			w.wake(c.waiters, reason.ControlUnreachable)
		}
	}
	return nil
}

func (x *checkExchange) failed(w *Worker, call *Call, cause reason.Reason, now Instant) {
	over, refusal := x.lane.checks.fail(x.batch, call, cause, now)
	for _, c := range over {
		refusal := refusal
		if refusal == reason.None && c.pending != nil {
			if x.lane.postpone(c, c.pending, now) { // starting over would lose count of its time
				continue
			}
			refusal = cause
		}
		w.lanes.finish(x.lane, c, now)
		w.wake(c.waiters, refusal)
	}
}

func (w *Worker) checkPassed(r *realm, c *check, call *Call, live *wire.Live) {
	fresh := newEntry(c.token, r.id, live, w.config.columns, call.number, w.lifetimeOf(c.token, live, call.sent))
	// An outside token that named no issuer would pass for one of tokengate's.
	if fresh == nil || r.isOutside() == (live.Identity.Issuer == "") || r.phantom && live.Identity.Phantom == "" {
		w.wake(c.waiters, reason.ControlUnreachable)
		return
	}
	w.cache.put(fresh)
	for _, waiter := range c.waiters {
		waiter.answer = fresh // the cache may have moved on by the time they are decided
	}
	w.wake(c.waiters, reason.None)
}

// refusalOf takes a newer service's reason for Unknown.
func refusalOf(answer *wire.Refusal) reason.Reason {
	return cmp.Or(reason.Named(answer.Reason), reason.Unknown)
}

func (w *Worker) checkRefused(l *lane, c *check, call *Call, answer *wire.Refusal, now Instant) {
	refusal := refusalOf(answer)
	if refusal.IsOutage() {
		if l.realm.isOutside() { // it is what a flood gets once it has used up the provider's rate
			l.budgets[c.class].charge(c.class, now)
		}
		w.wake(c.waiters, refusal)
		return
	}
	w.cache.remove(c.token, l.realm.id)
	if refusal != reason.Revoked && refusal != reason.Kicked && refusal != reason.Idle {
		// An ended session's token was really issued. Charging for those would let
		// the clients of a mass logout, as they retry, shut out new logins.
		l.budgets[c.class].charge(c.class, now)
	}

	if answer.Final && call.number > w.stamps.floor {
		w.remember(l.realm, c.token, refusal, now)
		w.wake(c.waiters, refusal)
		return
	}
	// The token may have become good since the call left, so those who joined
	// later must ask again. Waiters are not in order of arrival.
	for i, waiter := range c.waiters {
		if call.number > waiter.request.lastCall {
			w.wake(c.waiters[i:i+1], refusal)
		} else {
			w.wake(c.waiters[i:i+1], reason.None)
		}
	}
}
