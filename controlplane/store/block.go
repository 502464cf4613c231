package store

import (
	"context"
	"fmt"
	"time"

	"github.com/tokengate/tokengate/shared/token"
)

// Fence withdraws a subject's unused authorization codes, and blocks its logins for
// a time, which may be zero. A block is never shortened.
func (s *Store) Fence(ctx context.Context, subject token.SubjectTag, block time.Duration, now time.Time) error {
	keys := []string{s.keys.standing(subject), s.keys.counters(shardOf(subject))}
	if err := s.run(ctx, fenceSubject, scriptCall{keys, withRandomness(now.UnixMilli(), CodeLife.Milliseconds(), block.Milliseconds())}).Err(); err != nil {
		return fmt.Errorf("fence subject: %w", err)
	}
	return nil
}

// Unblock lets a subject log in again.
func (s *Store) Unblock(ctx context.Context, subject token.SubjectTag) error {
	pipe := commands()
	pipe.HDel(ctx, s.keys.standing(subject), "blocked")
	if err := s.exec(ctx, pipe); err != nil {
		return fmt.Errorf("lift block: %w", err)
	}
	return nil
}
