// Package history checks what clients saw against the promises. It reads no clock and
// does no I/O: every time is an offset on the one clock of whoever made the calls.
//
// A check reports only what no order of overlapping calls could explain.
package history

import (
	"fmt"
	"math"
	"time"
)

const never = time.Duration(math.MaxInt64)

// Span is from before a call was sent until after its answer came.
type Span struct{ Start, End time.Duration }

// TimeWidth is the width of each time in the text of a span.
const TimeWidth = 10

func (s Span) String() string {
	return fmt.Sprintf("%*.4f %*.4f", TimeWidth, s.Start.Seconds(), TimeWidth, s.End.Seconds())
}

// History is all the writes and rollbacks so far, and any of the uses.
type History struct {
	Writes    []Write
	Uses      []Use
	Rollbacks []Rollback
}

// Identity is whose a session is.
type Identity struct{ Subject, Client, Session, Roles string }

// Session is a login that returned. Its roles are those that it began with.
type Session struct {
	Identity
	Login Span
}

// Token is an access token. A forged one has no session.
type Token struct {
	Name    string
	Session *Session
	Minted  Span // covers every call that may have made it
	Life    time.Duration
	JWT     bool
}

// expiry returns the earliest and the latest that the token may expire.
func (t *Token) expiry() Span {
	roundedDownTo := time.Millisecond
	if t.JWT {
		roundedDownTo = time.Second
	}
	return Span{t.Minted.Start + t.Life - roundedDownTo, t.Minted.End + t.Life}
}

// Kind is what a write asks for.
type Kind string

// The kinds of write.
const (
	Issue   Kind = "issue"
	Kick    Kind = "kick" // an issue that allows its subject one session
	Refresh Kind = "refresh"
	Replay  Kind = "replay" // a refresh with a token that was spent longer ago than the grace
	Change  Kind = "change"
	Revoke  Kind = "revoke"
)

// Outcome is how a write was answered.
type Outcome string

// The outcomes of a write.
const (
	// Unknown is a 503, or no answer so far. The write may happen at any later time, or never.
	Unknown Outcome = ""
	Done    Outcome = "done"
	// InvalidGrant refuses a refresh token.
	InvalidGrant Outcome = "invalid_grant"
	// Unexpected is any other answer.
	Unexpected Outcome = "unexpected"
)

// Target selects sessions by one field. With none, it selects them all.
type Target struct{ Session, Subject, Client string }

// Write is a call to the service.
type Write struct {
	Span
	Kind    Kind
	Target  Target
	Outcome Outcome
	Detail  string   // of a failure
	Session *Session // that it made or refreshes
	Roles   string   // that a change sets; no two writes set the same

	// FirstTry is when the refresh token was first presented, if that was not now.
	FirstTry time.Duration
}

// latest is the last moment at which the write may take effect.
func (w *Write) latest() time.Duration {
	if w.Outcome == Unknown || w.Outcome == Unexpected {
		return never
	}
	return w.End
}

func (w Write) String() string {
	outcome := string(w.Outcome)
	if w.Outcome == Unknown {
		outcome = "unknown"
	}
	return fmt.Sprintf("%s %s %v %s: %s %s", w.Span, w.Kind, w.Target, w.Roles, outcome, w.Detail)
}

// Use is a request through a proxy.
type Use struct {
	Span
	Token  *Token
	Worker string
	Status int // 0 if the connection broke or no answer came
	Reason string
	Seen   *Identity // by the upstream
	// Healed marks the last of several tries, made once service was normal again.
	Healed bool
}

// Admitted reports whether the request reached the upstream.
func (u *Use) Admitted() bool { return u.Seen != nil }

// Failed reports whether the request got no verdict.
func (u *Use) Failed() bool { return !u.Admitted() && (u.Status == 0 || u.Status == 503) }

func (u Use) String() string {
	text := fmt.Sprintf("%s use %s on %s: %d %s", u.Span, u.Token.Name, u.Worker, u.Status, u.Reason)
	if u.Admitted() {
		text += fmt.Sprint(*u.Seen)
	}
	return text
}

// Rollback is Redis going back to a snapshot, which the promises assume it never does.
// It excuses the end of a session whose login, refresh or change it lost, and nothing else.
type Rollback struct {
	Snapshot time.Duration // what was stored before then is kept
	Crash    Span
}

func (r Rollback) mayLose(start, end time.Duration) bool {
	return end >= r.Snapshot && start <= r.Crash.End
}
