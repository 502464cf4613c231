package filter

import (
	"fmt"
	"time"

	"github.com/tokengate/tokengate/shared/reason"
)

// callTimeout ends every call but a snapshot. The service answers in milliseconds.
const callTimeout = time.Second

// callNumber orders a worker's calls by their sending. Comparing numbers rather
// than times leaves no ties.
type callNumber uint64

// Call is a request that the worker wants sent to the control service. It must
// end in exactly one of Answered and Failed.
type Call struct {
	Path    string
	Body    []byte
	Timeout time.Duration

	number   callNumber
	sent     Instant
	exchange exchange
}

// exchange is the part of a call that depends on its kind.
type exchange interface {
	// answered applies an answer whole, or not at all if it returns an error.
	answered(w *Worker, call *Call, body Body, now Instant) error
	failed(w *Worker, call *Call, cause reason.Reason, now Instant)
}

// HasCall reports whether NextCall would return one.
func (w *Worker) HasCall(now Instant) bool {
	return w.syncDue(now) || w.lanes.due(now) != nil || w.draws.due(now) || w.snapshotDue(now)
}

// NextCall returns a call to send now, or nil. Ask after each request that
// waits, after each answer or failure, and every few milliseconds until Idle.
func (w *Worker) NextCall(now Instant) *Call {
	var call *Call
	switch l := w.lanes.due(now); {
	case w.syncDue(now):
		call = w.startSync(now)
	case l != nil && l.checks.due(now):
		call = w.startChecks(l)
	case l != nil:
		call = w.startRechecks(l, now)
	case w.draws.due(now):
		call = w.startDraws(now)
	case w.snapshotDue(now):
		call = w.startSnapshot()
	default:
		return nil
	}
	w.lastCall++
	call.number, call.sent = w.lastCall, now
	return call
}

// Answered takes the body of a successful call. An answer that makes no sense
// counts as a failure, and the error says why.
func (w *Worker) Answered(call *Call, body Body, now Instant) error {
	if err := call.exchange.answered(w, call, body, now); err != nil {
		w.Failed(call, reason.ControlUnreachable, now)
		return fmt.Errorf("unusable answer: %w", err)
	}
	return nil
}

// Failed takes the outage that ended a call.
func (w *Worker) Failed(call *Call, cause reason.Reason, now Instant) {
	w.Counters.Add(CallFailures)
	call.exchange.failed(w, call, cause, now)
}

func encode(message interface{ MarshalVT() ([]byte, error) }) []byte {
	body, _ := message.MarshalVT() // the generated code has no way to fail
	return body
}
