package store

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/tokengate/tokengate/shared/token"
)

const (
	sweepBatch   = 256
	sweepTimeout = time.Minute
	// sweptLife is a tombstone's life and buffer, as in the scripts.
	sweptLife   = 5*time.Minute + 30*time.Second
	sweptJitter = 30 * time.Second
)

// sweepLater frees the spilled sessions of a revoked subject, which could otherwise
// fill Redis for as long as they would have lived. They are dead already, so a sweep
// that is cut short costs only memory.
func (s *Store) sweepLater(ctx context.Context, subject token.SubjectTag, list string) {
	s.sweeps.Go(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sweepTimeout)
		defer cancel()
		if err := s.sweep(ctx, subject, list); err != nil {
			s.log.Warn("some revoked sessions stay in Redis until their TTL ends", "error", err)
		}
	})
}

func (s *Store) sweep(ctx context.Context, subject token.SubjectTag, list string) error {
	for {
		members, err := s.redis.ZPopMax(ctx, list, sweepBatch).Result()
		if err != nil || len(members) == 0 {
			return err
		}
		pipe := s.redis.Pipeline()
		for _, member := range members {
			life := sweptLife + rand.N(sweptJitter) //nolint:gosec // jitter need not be secret
			pipe.ExpireLT(ctx, s.keys.spilled(idOf(subject, member)), life)
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return err
		}
	}
}
