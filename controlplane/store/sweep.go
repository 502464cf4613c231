package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/tokengate/tokengate/shared/token"
)

// Sweeps free the sessions that a bulk revocation has ended, which could otherwise
// fill Redis for as long as they would have lived. They are dead already, so a sweep
// that is cut short costs only memory.

const (
	sweepBatch   = 256
	maxSweeps    = 4096 // of indexes, at once
	sweepTimeout = time.Minute
	sweptLife    = tombstoneLife + 30*time.Second // with the buffer that every key has
	sweptJitter  = 30 * time.Second
)

func (s *Store) sweepLater(ctx context.Context, sweep func(context.Context) error) {
	s.sweeps.Go(func() {
		if err := sweep(context.WithoutCancel(ctx)); err != nil {
			s.log.Warn("some revoked sessions stay in Redis until their TTL ends", "error", err)
		}
	})
}

// sweepIndexLater takes an index that a revoke has set aside.
func (s *Store) sweepIndexLater(ctx context.Context, subject token.SubjectTag, list string) {
	s.sweepLater(ctx, func(ctx context.Context) error {
		defer s.indexSweeps.Add(-1)
		if s.indexSweeps.Add(1) > maxSweeps {
			return errors.New("too many sweeps are under way")
		}
		ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
		defer cancel()
		for {
			pipe := commands()
			members := pipe.ZPopMax(ctx, list, sweepBatch)
			if err := s.exec(ctx, pipe); err != nil || len(members.Val()) == 0 {
				return err
			}
			pipe = commands()
			for _, member := range members.Val() {
				life := sweptLife + rand.N(sweptJitter) //nolint:gosec // jitter need not be secret
				pipe.ExpireLT(ctx, s.keys.spilled(idOf(subject, member.Member)), life)
			}
			if err := s.exec(ctx, pipe); err != nil {
				return err
			}
		}
	})
}

// sweepCutOffLater scans the whole store. One scan runs and one waits, at most.
func (s *Store) sweepCutOffLater(ctx context.Context) {
	if s.scanWanted.Swap(true) {
		return
	}
	s.sweepLater(ctx, func(ctx context.Context) error {
		s.scanning.Lock()
		defer s.scanning.Unlock()
		s.scanWanted.Store(false)
		for from := uint64(0); !s.closing.Load(); {
			sessions, next, err := s.Scan(ctx, from)
			if err == nil {
				err = s.buryCutOff(ctx, sessions, time.Now())
			}
			if from = next; err != nil || next == 0 {
				return err
			}
		}
		return nil
	})
}
