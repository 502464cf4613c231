package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/token"
)

// Revocation is the result of ending or changing sessions.
type Revocation struct {
	Count int // of those that were live
	// Uncounted is set if Count may be wrong.
	Uncounted bool
	// Claims are those of a single session that was still stored.
	Claims *record.Claims
	// Lease is the longest that any replica may have granted without the change.
	Lease time.Duration
}

func (r *Revocation) add(reply *redis.Cmd) error {
	values, err := reply.Int64Slice()
	if err != nil {
		return fmt.Errorf("store revocation: %w", err)
	}
	r.Uncounted = r.Uncounted || values[0] < 0
	r.Count, r.Lease = r.Count+int(values[0]), max(r.Lease, milliseconds(values[1]))
	return nil
}

// RevokeSession ends a session.
func (s *Store) RevokeSession(ctx context.Context, id token.SessionID, now time.Time) (r Revocation, err error) {
	ids := []token.SessionID{id}
	before, err := s.Load(ctx, ids) // the script knows nothing of cutoffs
	if err == nil && before[0].Status == Absent {
		err = s.Fence(ctx, id.Subject, 0, now) // it may be a code's, and yet to begin
	}
	if err != nil {
		return r, err
	}
	r.Claims = before[0].Claims
	if err = r.add(s.end(ctx, id.Subject, ids, sessionChanged(id).encodeWith(endingOf(id.Subject, ids)), Revoked, now)); before[0].cutOff {
		r.Count = 0
	}
	return r, err
}

// RecheckSession ends nothing, but has every proxy ask again about a session's tokens.
func (s *Store) RecheckSession(ctx context.Context, id token.SessionID, now time.Time) (r Revocation, err error) {
	err = r.add(s.logChange(ctx, id.Subject, sessionChanged(id), now))
	return r, err
}

// RecheckAll ends nothing, but has every proxy ask again about every token.
func (s *Store) RecheckAll(ctx context.Context, now time.Time) (r Revocation, err error) {
	// One shard's log will do, as proxies follow them all; any subject names one.
	err = r.add(s.logChange(ctx, token.SubjectTag{}, Change{Kind: Cleared}, now))
	return r, err
}

// RevokeSubject ends all the sessions that a subject has now, or all but one.
func (s *Store) RevokeSubject(ctx context.Context, subject token.SubjectTag, spared *token.Serial, now time.Time) (r Revocation, err error) {
	var serial []byte
	if spared != nil {
		serial = spared[:]
	}
	// An exact count is not worth holding up a revocation for.
	settled, err := s.settle(ctx, subject, scanBatch, now)
	if err != nil {
		return r, err
	}
	r.Uncounted = !settled

	list := s.keys.revoked(subject)
	defer s.sweepIndexLater(ctx, subject, list) // after an error too, as the script may have run
	call := s.subjectCall(subject, subjectChanged(subject).encodeWith(&record.Ending{Subject: subject[:], Spared: serial}), now)
	err = r.add(s.run(ctx, revokeSubject, scriptCall{append(call.keys, list, s.keys.counters(shardOf(subject))), append(call.args, serial)}))
	return r, err
}

// RevokeMatching ends those of a subject's sessions that match. It visits them all.
func (s *Store) RevokeMatching(ctx context.Context, subject token.SubjectTag, match func(*Session) bool, now time.Time) (r Revocation, err error) {
	err = s.walk(ctx, subject, func(sessions []Session) error {
		// Nobody can tell whether a damaged session matches, so it goes too.
		ids := idsWhere(sessions, func(session *Session) bool {
			return session.Status == Damaged || session.Status == Live && match(session)
		})
		for batch := range slices.Chunk(ids, scriptBatch) {
			change := subjectChanged(subject).encodeWith(endingOf(subject, batch))
			if err := r.add(s.end(ctx, subject, batch, change, Revoked, now)); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		// Another call may have ended a session after this one's last script, and still be waiting.
		err = r.add(s.logChange(ctx, subject, subjectChanged(subject), now))
	}
	return r, err
}

// bury leaves tombstones for some of a subject's sessions whose end has been logged.
func (s *Store) bury(ctx context.Context, ids []token.SessionID, status Status, now time.Time) error {
	for batch := range slices.Chunk(ids, scriptBatch) {
		if err := s.end(ctx, batch[0].Subject, batch, nil, status, now).Err(); err != nil {
			return fmt.Errorf("bury sessions: %w", err)
		}
	}
	return nil
}

// logChange appends to the log of a subject's shard, and ends nothing.
func (s *Store) logChange(ctx context.Context, subject token.SubjectTag, change Change, now time.Time) *redis.Cmd {
	return s.end(ctx, subject, nil, change.encode(), Revoked, now)
}

func (s *Store) end(ctx context.Context, subject token.SubjectTag, ids []token.SessionID, change []byte, status Status, now time.Time) *redis.Cmd {
	call := s.subjectCall(subject, change, now)
	call.args = append(call.args, int(status))
	for _, id := range ids {
		call.keys, call.args = append(call.keys, s.keys.spilled(id)), append(call.args, id.Serial[:])
	}
	return s.run(ctx, endSessions, call)
}
