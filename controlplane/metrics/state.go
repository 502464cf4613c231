package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tokengate/tokengate/controlplane/feed"
	"github.com/tokengate/tokengate/controlplane/keyspace"
	"github.com/tokengate/tokengate/controlplane/snapshot"
	"github.com/tokengate/tokengate/controlplane/store"
)

// Replica collects what one replica holds in memory.
func Replica(s *store.Store, changes *feed.Feed, keeper *snapshot.Keeper, lease time.Duration) prometheus.Collector {
	return &polled{poll: func(_ context.Context, f *figures) {
		f.add(counter, "tokengate_sessions_issued_total", "Sessions that this replica has created.", nil, float64(s.Created()))
		f.add(gauge, "tokengate_lease_seconds", "The lease that this replica grants.", nil, lease.Seconds())
		f.add(gauge, "tokengate_change_log_read_age_seconds", "Time since this replica read the change log.", nil, changes.Age().Seconds())
		if fill, age, exists := keeper.Condition(); exists {
			f.add(gauge, "tokengate_bloom_snapshot_fill_ratio", "Share of the Bloom snapshot's bits that are set.", nil, fill)
			f.add(gauge, "tokengate_bloom_snapshot_age_seconds", "Time since the Bloom snapshot was rebuilt.", nil, age.Seconds())
		}
	}}
}

// Sweep collects the figures of the last sweep, whichever replica made it.
func Sweep(sweeper *keyspace.Sweeper) prometheus.Collector {
	return &polled{poll: func(ctx context.Context, f *figures) {
		sweep, err := sweeper.Latest(ctx)
		if err != nil {
			return // there has been none, or tokengate_redis_up tells why
		}
		f.add(gauge, "tokengate_sweep_timestamp_seconds", "When the last sweep ended.", nil, float64(sweep.FinishedAt.Unix()))
		f.add(gauge, "tokengate_sweep_sampled_keys", "Keys in the last sweep's sample.", nil, float64(sweep.Keys))
		f.add(gauge, "tokengate_sweep_no_ttl_keys", "Sampled keys that should have a TTL and have none.", nil, float64(sweep.NoTTL))
		if len(sweep.Largest) > 0 {
			f.add(gauge, "tokengate_sweep_largest_key_bytes", "Size of the largest sampled key.", nil, float64(sweep.Largest[0].Bytes))
		}
		for of, expired := range map[string]*keyspace.Share{"sessions": &sweep.ExpiredSessions, "keys": sweep.ExpiredKeys} {
			if expired != nil {
				f.add(gauge, "tokengate_sweep_expired_ratio", "Share of the sample that had expired and was still held.", prometheus.Labels{"of": of}, expired.Ratio)
			}
		}
	}}
}
