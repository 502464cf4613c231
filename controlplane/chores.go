package controlplane

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/tokengate/tokengate/controlplane/activity"
	"github.com/tokengate/tokengate/controlplane/keyring"
	"github.com/tokengate/tokengate/controlplane/keyspace"
	"github.com/tokengate/tokengate/controlplane/outside"
	"github.com/tokengate/tokengate/controlplane/snapshot"
	"github.com/tokengate/tokengate/controlplane/store"
)

// chore is work that every replica repeats in the background.
type chore struct {
	every   time.Duration
	do      func(context.Context) error
	warning string
}

func (s *Service) chores() []chore {
	shed := func(ctx context.Context) error { return s.store.ShedIndexes(ctx, time.Now()) }
	sweep := func(ctx context.Context) error { return s.sweeper.Tend(ctx, time.Now()) }
	return []chore{
		{s.changes.FollowEvery(), s.changes.Follow, "cannot read the change log; no leases are granted"},
		{snapshot.TendEvery, s.keeper.Tend, "cannot keep the Bloom snapshot current; filters will check more tokens"},
		{keyring.ReloadEvery, s.keys.Reload, "cannot reload the keys; those already loaded stay in use"},
		{outside.TendEvery, s.outside.TendKeys, "cannot keep the keys of outside issuers current"},
		{activity.FlushEvery, s.history.Flush, "cannot store the list of recent revocations; the audit log has them"},
		{time.Second, s.store.VetFormat, "cannot read the format version"},
		{5 * time.Second, shed, "cannot shed lapsed sessions from long indexes"},
		{5 * time.Second, s.cache.Ping, "cannot reach the Redis that holds rate limits; draws will fail"},
		{keyspace.TendEvery, sweep, "cannot make the daily sweep of the keyspace"},
	}
}

// repeat warns once for each run of failures. It gives up only on data that this
// release might misread, and so admit a revoked token.
func (c chore) repeat(ctx context.Context, log *slog.Logger) error {
	for failing := false; ctx.Err() == nil; {
		err := c.do(ctx)
		if errors.Is(err, store.ErrNewerFormat) {
			return err
		}
		if err != nil && !failing && ctx.Err() == nil {
			log.Warn(c.warning, "error", err)
		}
		failing = err != nil
		select {
		case <-time.After(c.every):
		case <-ctx.Done():
		}
	}
	return nil
}
