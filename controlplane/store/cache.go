package store

import (
	"context"
	"time"
)

// cacheTimeout leaves a filter half of its own timeout in which to hear the cause.
const cacheTimeout = 500 * time.Millisecond

// Cache holds what may be evicted. It has its own connections even on the store's
// Redis, so that no check or sync queues behind it. It is safe for concurrent use.
type Cache struct{ *connection }

// OpenCache succeeds whether or not Redis is up.
func OpenCache(options Options) (*Cache, error) {
	options.Acks = new(0)
	c, err := connect(options, false) // a draw that ran twice would waste allowances
	if err != nil {
		return nil, err
	}
	return &Cache{c}, nil
}

// Ping reports whether Redis answers.
func (c *Cache) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, cacheTimeout)
	defer cancel()
	return c.probe(ctx)
}

// IsApartFrom reports whether the cache has a Redis, or a database, of its own.
func (c *Cache) IsApartFrom(s *Store) bool {
	return c.seeds[0] != s.seeds[0] || c.primaryName != s.primaryName || c.data.DB != s.data.DB
}

// Close drops the connections.
func (c *Cache) Close() error { return c.close() }
