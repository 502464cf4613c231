package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
)

// guard holds calls back from a Redis that may have lost revocations, until they are restored.
type guard struct {
	restore atomic.Pointer[func(context.Context) error]
	trusted atomic.Uint64 // the last era in which that succeeded
}

// Guard has every call wait, whenever Redis may have gone back, until restore has succeeded.
// It returns the store for restore to use, which does not wait and needs no closing.
func (s *Store) Guard(restore func(context.Context) error) *Store {
	s.guard.restore.Store(&restore)
	return &Store{connection: newConnection(s.topology, s.keys, true), log: s.log}
}

// Era changes when Redis restarts, when it fails over, and on Distrust.
func (s *Store) Era() uint64 { return s.era.Load() }

// Distrust says that Redis may have gone back in some other way.
func (s *Store) Distrust() { s.era.Add(1) }

func (c *connection) trustedEra(ctx context.Context) (uint64, error) {
	era := c.era.Load()
	if restore := c.guard.restore.Load(); restore != nil && c.guard.trusted.Load() != era {
		if err := (*restore)(ctx); err != nil {
			return 0, fmt.Errorf("make sure that Redis has lost no revocation: %w", err)
		}
		c.guard.trusted.Store(era)
	}
	return era, nil
}

// A scan's cursor means nothing to another server, and keys that change nodes can dodge it.
var errDisturbed = errors.New("keys moved, or a primary changed, during a scan")

func (t *topology) disturbances(tags ...string) uint64 {
	count := t.era.Load()
	for _, tag := range tags {
		count += t.moves[tag].Load()
	}
	return count
}

// WatchScan is called before a scan that must miss nothing. The function that it returns
// is called afterwards, and fails if the scan may have.
func (s *Store) WatchScan() func(context.Context) error {
	before := s.disturbances(shardTags[:]...)
	return func(ctx context.Context) error {
		if err := s.probe(ctx); err != nil {
			return fmt.Errorf("end a scan: %w", err)
		}
		if s.disturbances(shardTags[:]...) != before {
			return errDisturbed
		}
		return nil
	}
}

// probe asks each shard for a key that is not there. That is redirected if its slot is on the move.
func (c *connection) probe(ctx context.Context) error {
	pipe := commands()
	for _, tag := range shardTags {
		pipe.Exists(ctx, c.keys.absent(tag))
	}
	return c.exec(ctx, pipe)
}
