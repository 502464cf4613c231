package filter

import (
	"slices"
	"time"

	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

const probeSpacing = 250 * time.Millisecond

// draw is one account's request for allowances, shared by all who need one.
type draw struct {
	terms   *terms
	per     wire.Limit_Per
	name    []byte
	hash    uint64
	sent    bool
	need    int64 // as sent
	waiters []*request
	room    [1]*request // spares a quiet key an allocation
}

type drawState struct {
	batcher[*draw]
	byHash    map[uint64]*draw // queued or in flight
	addresses budget
}

func (w *Worker) requireDraw(account account, hash uint64, wantedAt Instant) *draw {
	d := w.draws.byHash[hash]
	switch {
	case d == nil:
		d = &draw{terms: account.terms, per: account.per, name: account.name(), hash: hash}
		d.waiters, w.draws.byHash[hash] = d.room[:0], d
		w.draws.add(d, wantedAt)
	case !d.sent:
		w.draws.hasten(wantedAt)
	}
	return d
}

func (w *Worker) startDraws(now Instant) *Call {
	batch := drawExchange(w.draws.take())
	w.Counters.Add(DrawCalls)
	asked, draws := &wire.DrawRequest{Draws: make([]*wire.Draw, len(batch))}, make([]wire.Draw, len(batch))
	var limits []*draw // one for each of asked.Limits
	for i, d := range batch {
		w.Counters.Add(Draws)
		d.sent, asked.Draws[i] = true, &draws[i]
		n := slices.IndexFunc(limits, func(other *draw) bool { return other.terms == d.terms && other.per == d.per })
		if n < 0 {
			n, limits, asked.Limits = len(limits), append(limits, d), append(asked.Limits, d.describe())
		}
		d.need = int64(len(d.waiters))
		draws[i].Limit, draws[i].Key, draws[i].Need = uint32(n), d.name, d.need
		if a := w.allowances.find(d.hash); a != nil {
			draws[i].Ahead = d.terms.ahead(a.perSecond(now))
		}
	}
	return &Call{Path: wire.DrawPath, Body: encode(asked), Timeout: callTimeout, exchange: batch}
}

func (d *draw) describe() *wire.Limit {
	t := d.terms
	return &wire.Limit{
		Name: t.limit.name, Plan: t.plan, Algorithm: t.limit.algorithm, Per: d.per,
		Count: t.count, PeriodMs: t.period.Milliseconds(), Burst: t.burst, HoldMs: t.hold.Milliseconds(),
	}
}

type drawExchange []*draw

func (batch drawExchange) answered(w *Worker, call *Call, body Body, now Instant) error {
	answer := &wire.DrawResponse{Results: make([]*wire.Drawn, 0, len(batch))}
	if err := w.decode(body, drawBounds, answer.UnmarshalVTUnsafe); err != nil {
		return err
	}
	if len(answer.Results) != len(batch) {
		return errIncomplete
	}
	w.draws.link.answered(call)
	for i, d := range batch {
		if drawn := answer.Results[i]; drawn.GetFailed() {
			w.endDraw(d, reason.StoreDown)
		} else {
			w.share(d, call, drawn, now)
			w.endDraw(d, reason.None)
		}
	}
	return nil
}

func (batch drawExchange) failed(w *Worker, call *Call, cause reason.Reason, now Instant) {
	over, outage := w.draws.fail(batch, call, cause, now)
	for _, d := range over {
		w.endDraw(d, outage)
	}
	// Some requests have stopped waiting for draws, so one must go on to hear of the recovery.
	if w.draws.link.gaveUp && len(w.draws.byHash) == 0 {
		probe := batch[0]
		probe.waiters, probe.sent, w.draws.byHash[probe.hash] = nil, false, probe
		w.draws.add(probe, now.Add(probeSpacing))
	}
}

// share hands out what a draw brought, in order of arrival, and keeps the rest. If
// more is to be had, those who get none draw again.
func (w *Worker) share(d *draw, call *Call, drawn *wire.Drawn, now Instant) {
	a := w.allowances.place(d.hash, now)
	a.remaining = withinLimits(drawn.GetRemaining())
	retry := min(milliseconds(drawn.GetRetryMs()), d.terms.period+d.terms.hold) // no limit stays shut for longer
	a.retryAt, a.wholeAt = now.Add(retry), now.Add(milliseconds(drawn.GetResetMs()))

	present := slices.DeleteFunc(slices.Clone(d.waiters), func(r *request) bool { return w.waiting[r.id] != r })
	granted := withinLimits(drawn.GetGranted())
	served := min(granted, int64(len(present)))
	spare := granted - served
	if d.terms.limit.algorithm == wire.Limit_ALGORITHM_WINDOW {
		spare = max(min(spare, granted-d.need), 0) // the window has counted the need as spent now
	}
	a.keep(lot{spare, call.sent.Add(d.terms.hold)})
	for i, r := range present {
		q := a.quota(d.terms, now)
		switch {
		case int64(i) < served:
			a.countSpent(now)
			r.charge(q)
		case q.remaining == 0:
			r.exceed(q)
		}
	}
}

func withinLimits(n int64) int64 { return min(max(n, 0), 2*wire.MaxLimitCount) }

// endDraw has the waiters decided again. An outage other than None stands.
func (w *Worker) endDraw(d *draw, outage reason.Reason) {
	delete(w.draws.byHash, d.hash)
	for _, r := range d.waiters {
		if r.drawing = false; outage != reason.None {
			r.goUncounted(outage, &w.Counters)
		}
	}
	w.woken = append(w.woken, d.waiters...)
}
