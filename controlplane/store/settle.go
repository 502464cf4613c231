package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tokengate/tokengate/shared/token"
)

// settle buries those of a subject's sessions that a cutoff has ended, so that what
// is left can be counted without being read. It walks an index once for each edition,
// unless that is longer than longest, and reports whether a count is now exact.
func (s *Store) settle(ctx context.Context, subject token.SubjectTag, longest int64, now time.Time) (bool, error) {
	pipe, seen := commands(), new(editions)
	s.askEdition(ctx, pipe, seen, subject)
	settled := pipe.HGet(ctx, s.keys.standing(subject), "settled")
	indexed := pipe.ZCard(ctx, s.keys.index(subject))
	if err := s.read(ctx, pipe); err != nil {
		return false, fmt.Errorf("read standing: %w", err)
	}

	edition := cmp.Or(seen[shardOf(subject)].Val(), noEdition)
	if edition != noEdition {
		inline, err := s.loadInline(ctx, subject)
		if err == nil {
			err = s.buryCutOff(ctx, inline, now)
		}
		if err != nil {
			return false, err
		}
	}
	if indexed.Val() == 0 || settled.Val() == edition {
		return true, nil
	} else if indexed.Val() > longest {
		return edition == noEdition, nil
	}
	// The walk goes on if its callers give up, so that a later one finds it done.
	walk := s.settling.DoChan(string(subject[:])+edition, func() (any, error) {
		return nil, s.settleIndex(context.WithoutCancel(ctx), subject, edition, now)
	})
	select {
	case result := <-walk:
		return true, result.Err
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// settleIndex also fills any gaps in the set of births. An empty edition
// leaves the index marked as it was.
func (s *Store) settleIndex(ctx context.Context, subject token.SubjectTag, edition string, now time.Time) error {
	mark := func(edition string, sessions []Session) error {
		call := s.subjectCall(subject, nil, now)
		call.keys, call.args = append(call.keys, s.keys.standing(subject)), append(call.args, edition)
		for i := range sessions {
			call.args = append(call.args, sessions[i].ID.Serial[:], sessions[i].Birth)
		}
		if err := s.run(ctx, settleIndex, call).Err(); err != nil {
			return fmt.Errorf("settle index: %w", err)
		}
		return nil
	}
	err := s.walkIndex(ctx, subject, func(sessions []Session) error {
		if err := s.buryCutOff(ctx, sessions, now); err != nil {
			return err
		}
		return mark("", sessions)
	})
	if err != nil {
		return err
	}
	return mark(edition, nil)
}

// buryCutOff takes sessions of any subjects.
func (s *Store) buryCutOff(ctx context.Context, sessions []Session, now time.Time) error {
	bySubject := map[token.SubjectTag][]token.SessionID{}
	for _, id := range idsWhere(sessions, func(session *Session) bool { return session.cutOff }) {
		bySubject[id.Subject] = append(bySubject[id.Subject], id)
	}
	for _, ids := range bySubject {
		if err := s.bury(ctx, ids, Revoked, now); err != nil {
			return err
		}
	}
	return nil
}
