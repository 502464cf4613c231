package filter

import (
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

// recheckExchange asks whether streams in doubt may go on. A sweep asks again if
// the answer is slow, so one frozen replica ends none of them.
type recheckExchange struct {
	lane    *lane
	streams []*admission
	results []int // where each stream's is, as they may share a token
	tokens  int
}

func (w *Worker) startRechecks(l *lane, now Instant) *Call {
	x := &recheckExchange{lane: l, streams: l.rechecks.take()}
	asked, positions := &wire.CheckRequest{Issuers: l.realm.issuers}, map[string]int{}
	for _, a := range x.streams {
		a.queued, a.askAt = false, now.Add(overtakeAfter)
		if a.asks++; a.asks%2 == 0 {
			// A retry goes twice in a row. Envoy sends calls to the replicas in turn, and
			// one alone could fall in step with the syncs and always meet the frozen one.
			a.queued = true
			l.rechecks.add(a, now.Add(-batchDelay))
		}
		position, found := positions[string(a.proof.token())]
		if !found {
			w.Counters.Add(Rechecks)
			position, asked.Tokens = len(asked.Tokens), append(asked.Tokens, string(a.proof.token()))
			positions[asked.Tokens[position]] = position
		}
		x.results = append(x.results, position)
	}
	x.tokens = len(asked.Tokens)
	return &Call{Path: wire.RecheckPath, Body: encode(asked), Timeout: callTimeout, exchange: x}
}

func (x *recheckExchange) answered(w *Worker, call *Call, body Body, _ Instant) error {
	results, err := w.decodeResults(body, x.tokens)
	if err != nil {
		return err
	}
	x.lane.rechecks.link.answered(call)
	for i, a := range x.streams {
		if a.watched && a.doubt != 0 && a.ending == reason.None {
			w.resolve(a, call, &results[x.results[i]].CheckResult)
		}
	}
	return nil
}

func (x *recheckExchange) failed(_ *Worker, call *Call, cause reason.Reason, now Instant) {
	x.lane.rechecks.link.failed(call, cause, now)
}

func (w *Worker) resolve(a *admission, call *Call, result *wire.CheckResult) {
	refusal := w.streamRefusal(a, result)
	switch {
	case refusal.IsOutage():
	case refusal == reason.None && call.number < a.doubt:
		a.goodUntil = max(a.goodUntil, call.sent)
	case refusal == reason.None:
		a.doubt = 0
		a.proof.setExpiresAt(expiryOf(result.Live, call.sent))
	case a.responded, refusal == reason.Expired:
		w.end(a, refusal)
	default:
		// It may be a unary gRPC call that logs out, and waits for this very revoke. That
		// returns a margin after the lease which the doubt interrupted.
		a.ending, a.endsAt = refusal, a.goodUntil.Add(wire.Drift(w.syncs.lease)+streamPatience)
	}
}

func (w *Worker) streamRefusal(a *admission, result *wire.CheckResult) reason.Reason {
	switch live := result.GetLive(); {
	case result.GetRefusal() != nil:
		return refusalOf(result.Refusal)
	case live == nil:
		return reason.ControlUnreachable
	case a.policy.endsAtExpiry && live.RemainingMs <= 0:
		return reason.Expired
	default:
		w.scratch = w.config.columns.appendIdentity(w.scratch[:0], live.Identity)
		if len(w.scratch) > maxEntrySize {
			return reason.ControlUnreachable
		}
		return a.policy.authorize(w.scratch)
	}
}
