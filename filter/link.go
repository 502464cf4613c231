package filter

import (
	"time"

	"github.com/tokengate/tokengate/shared/reason"
)

const (
	// attempts is how many calls in a row must fail before requests do. Retries
	// get past one dead replica.
	attempts = 3
	// outagePause spaces calls from then on, so an outage draws no storm.
	outagePause = 100 * time.Millisecond
)

// link is the health of one kind of call.
type link struct {
	inFlight   int
	lastAnswer callNumber
	failures   int           // since the last answer
	failure    reason.Reason // the latest of them
	retryAt    Instant
}

func (l *link) answered(call *Call) {
	*l = link{inFlight: l.inFlight - 1, lastAnswer: max(l.lastAnswer, call.number)}
}

// failed returns the refusal for the requests that waited, or None if they
// should try again.
func (l *link) failed(call *Call, cause reason.Reason, now Instant) reason.Reason {
	l.inFlight--
	if call.number < l.lastAnswer {
		return reason.None // a later call got through
	}
	l.failures++
	l.failure = cause
	if l.failures < attempts {
		return reason.None
	}
	l.retryAt = now.Add(outagePause)
	return cause
}
