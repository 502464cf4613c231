// Package store keeps sessions, deny entries, the change log, the Bloom snapshot and
// shared configuration in Redis. The counts of rate limits and the answers of identity
// providers go in a Redis that may evict them.
//
// Subjects are spread over a fixed number of shards, each with one hash tag and
// one log. Every change that proxies must hear of is a single script over one shard
// that also appends to its log, so no reader of the log can miss one.
// docs/storage.md has the layout.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/singleflight"
)

// Store is safe for concurrent use.
type Store struct {
	*connection
	log *slog.Logger

	cutoffs  [Shards]cutoffCache
	settling singleflight.Group
	created  atomic.Uint64 // sessions

	sweeps              sync.WaitGroup
	indexSweeps         atomic.Int64 // under way
	scanning            sync.Mutex
	scanWanted, closing atomic.Bool
}

// Open connects to Redis and refuses one that cannot hold sessions safely.
func Open(ctx context.Context, options Options, log *slog.Logger) (*Store, error) {
	c, err := connect(options, true)
	if err != nil {
		return nil, err
	}
	s := &Store{connection: c, log: log}
	if err := s.vet(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot use Redis at %s: %w", c.seeds[0], options.explain(err)), s.Close())
	}
	return s, nil
}

// Close lets short sweeps finish, stops long ones, and drops the connections.
func (s *Store) Close() error {
	s.closing.Store(true)
	s.sweeps.Wait()
	return s.close()
}

// IsFull reports whether err is Redis refusing a write for lack of memory.
func IsFull(err error) bool { return redis.IsOOMError(err) }
