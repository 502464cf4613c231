package store

import (
	"context"
	"fmt"
	"time"

	"github.com/tokengate/tokengate/shared/token"
)

// scriptBatch is the most sessions that one script changes. With the largest claims
// that takes Redis a few milliseconds.
const scriptBatch = 24

// EachLive visits a subject's live sessions, some perhaps twice, until visit fails.
func (s *Store) EachLive(ctx context.Context, subject token.SubjectTag, now time.Time, visit func(*Session) error) error {
	return s.walk(ctx, subject, func(sessions []Session) (err error) {
		for i := 0; i < len(sessions) && err == nil; i++ {
			if sessions[i].LiveAt(now) {
				err = visit(&sessions[i])
			}
		}
		return err
	})
}

// walk visits a subject's sessions a batch at a time. One that exists throughout is
// visited at least once.
func (s *Store) walk(ctx context.Context, subject token.SubjectTag, visit func([]Session) error) error {
	inline, err := s.loadInline(ctx, subject)
	if err != nil {
		return err
	}
	if err := visit(inline); err != nil {
		return err
	}
	return s.walkIndex(ctx, subject, visit)
}

func (s *Store) walkIndex(ctx context.Context, subject token.SubjectTag, visit func([]Session) error) error {
	tag := shardTags[shardOf(subject)]
	for from, before := uint64(0), s.disturbances(tag); ; {
		pipe := commands()
		reply := pipe.ZScan(ctx, s.keys.index(subject), from, "", scanBatch)
		err := s.exec(ctx, pipe)
		if err == nil && from != 0 && s.disturbances(tag) != before {
			err = errDisturbed
		}
		if err != nil {
			return fmt.Errorf("scan index: %w", err)
		}
		membersAndScores, next := reply.Val()
		sessions := make([]Session, len(membersAndScores)/2)
		for i := range sessions {
			sessions[i] = Session{ID: idOf(subject, membersAndScores[2*i]), Status: Absent}
		}
		if err := s.complete(ctx, sessions, new(editions)); err != nil {
			return err
		}
		if err := visit(sessions); err != nil || next == 0 {
			return err
		}
		from = next
	}
}

func idsWhere(sessions []Session, match func(*Session) bool) []token.SessionID {
	var ids []token.SessionID
	for i := range sessions {
		if match(&sessions[i]) {
			ids = append(ids, sessions[i].ID)
		}
	}
	return ids
}
