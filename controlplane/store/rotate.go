package store

import (
	"context"
	"fmt"
	"time"

	"github.com/tokengate/tokengate/shared/token"
)

// Rotation is the exchange of a refresh token for its successors.
type Rotation struct {
	Session   *Session     // as read after the token was presented
	Presented token.Digest // the refresh token

	Access, Refresh token.Digest
	AccessEnds      time.Time
	Scope           string    // of the access token, if it is narrower than the session's
	Idles           time.Time // the session's next

	Sealed []byte // the answer, for those who repeat the exchange; nil if the token is known to be spent
	Grace  time.Duration
}

// Outcome is how a Rotation went.
type Outcome string

// The outcomes.
const (
	Rotated  Outcome = "rotated"
	Repeated Outcome = "repeated" // the token was spent within the grace time
	Replayed Outcome = "replayed" // it was spent before that, so the session has been ended
	Dead     Outcome = "dead"     // the session was not live
)

// RotationResult is an Outcome and what goes with it.
type RotationResult struct {
	Outcome Outcome
	Sealed  []byte        // if Repeated, the first answer
	Lease   time.Duration // if Replayed, as in a Revocation
}

// Rotate spends a refresh token, once, however many present it together.
func (s *Store) Rotate(ctx context.Context, r *Rotation, now time.Time) (RotationResult, error) {
	// A narrowed token becomes an Extra. Any other becomes the main one, and makes an Extra of the last.
	id, after := r.Session.ID, *r.Session
	extra, extraEnds := r.Access, r.AccessEnds
	if r.Scope == "" {
		after.Digest, after.AccessEnds, extra, extraEnds = extra, extraEnds, after.Digest, after.AccessEnds
	}
	after.Refresh, after.Idles = r.Refresh, r.Idles

	call := s.subjectCall(id.Subject, Change{Issued, r.Access.Fingerprint()}.encode(), now)
	call.keys = append(call.keys, s.keys.spilled(id), s.keys.spent(id), s.keys.extras(id))
	call.args = append(call.args, id.Serial[:], r.Presented[:], after.encodeState(), r.Sealed, r.Grace.Milliseconds(),
		append(extra[:], r.Scope...), unixMs(extraEnds), id.Subject[:])
	script := rotateSession
	if r.Sealed == nil {
		script = judgeReplay
	}
	replies, err := s.runBatched(ctx, script, call)
	if err != nil {
		return RotationResult{}, fmt.Errorf("rotate refresh token: %w", err)
	}

	reply, _ := replies[0].Slice()
	outcome, _ := reply[0].(string)
	sealed, _ := reply[len(reply)-1].(string)
	return RotationResult{Outcome(outcome), []byte(sealed), milliseconds(reply[len(reply)-1])}, nil
}
