package store_test

import (
	"errors"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

// quickToFail is as short as a busy machine allows.
const quickToFail = 2 * time.Second

// awaitSuccessor returns the primary that takes alice's shard over.
func awaitSuccessor(t *testing.T, r *storetest.Redis, old *redisgroup.Node) (successor *redisgroup.Node) {
	t.Helper()
	eventually(t, func() error {
		if successor = r.PrimaryOf(t, "alice"); successor == old {
			return errors.New("there has been no failover")
		}
		return nil
	})
	return successor
}

func TestFault_TheFailoverOfAKilledPrimaryLosesNothingConfirmed(t *testing.T) {
	t.Parallel()
	inModes(t, failoverModes, redisgroup.Options{Replicas: 2, DownAfter: quickToFail}, func(t *testing.T, r *storetest.Redis) {
		t.Helper()
		traffic, primary := startTraffic(t, r.Open(t)), r.PrimaryOf(t, "alice")
		cache := storetest.OpenCache(t, r.StoreOptions())
		primary.Kill()
		awaitSuccessor(t, r, primary)
		traffic.finish(t)
		eventually(t, func() error { return cache.Ping(t.Context()) })
	})
}

func TestFault_AFrozenPrimaryIsLeftAndDoesNoHarmWhenItWakes(t *testing.T) {
	t.Parallel()
	inModes(t, failoverModes, redisgroup.Options{Replicas: 2, DownAfter: quickToFail}, func(t *testing.T, r *storetest.Redis) {
		t.Helper()
		traffic, primary := startTraffic(t, r.Open(t)), r.PrimaryOf(t, "alice")
		require.NoError(t, primary.Freeze())
		awaitSuccessor(t, r, primary)
		traffic.awaitService(t)
		require.NoError(t, primary.Thaw())
		traffic.finish(t)
	})
}

// SENTINEL FAILOVER leaves the old primary taking writes, and the second replica confirming them.
func TestFault_AManualFailoverUnderWritesLosesNothingConfirmed(t *testing.T) {
	t.Parallel()
	inModes(t, failoverModes, redisgroup.Options{Replicas: 2}, func(t *testing.T, r *storetest.Redis) {
		t.Helper()
		traffic, primary := startTraffic(t, r.Open(t)), r.PrimaryOf(t, "alice")
		if r.Group.Mode() == redisgroup.Sentinel {
			eventually(t, func() error {
				return r.Group.Sentinels[1].Client.Do(t.Context(), "SENTINEL", "FAILOVER", redisgroup.MasterName).Err()
			})
		} else {
			require.NoError(t, r.ReplicasOf(t, primary)[0].Client.ClusterFailover(t.Context()).Err())
		}
		awaitSuccessor(t, r, primary)
		traffic.finish(t)
	})
}

func TestFault_WithOneReplicaCallsFailAfterAFailoverUntilTheOldPrimaryIsBack(t *testing.T) {
	t.Parallel()
	inModes(t, failoverModes, redisgroup.Options{Replicas: 1, DownAfter: quickToFail}, func(t *testing.T, r *storetest.Redis) {
		t.Helper()
		s, primary := r.Open(t), r.PrimaryOf(t, "alice")
		kept, ended := storetest.Login(t, s, "alice"), storetest.Login(t, s, "alice")
		revoke(t, s, ended, time.Now())
		reckless := openWithAcks(t, r, 0)

		primary.Kill()
		successor := awaitSuccessor(t, r, primary)
		readsOf(t, reckless, kept).awaitSuccess(t)
		for name, read := range readsOf(t, s, kept) {
			assert.Error(t, read(), name)
		}
		assert.ErrorIs(t, writesOf(t, s, kept)["issue"](), store.ErrUnconfirmed)

		require.NoError(t, primary.Restart(t.Context()))
		if r.Group.Mode() == redisgroup.Sentinel {
			promote(t, successor, primary) // as the Sentinels would, ten seconds later
		}
		readsOf(t, s, kept).awaitSuccess(t)
		requireStatus(t, s, store.Live, kept)
		requireStatus(t, s, store.Revoked, ended)
	})
}

func TestFault_APromotedReplicaThatLacksTheScriptsIsGivenThem(t *testing.T) {
	t.Parallel()
	r := storetest.StartGroup(t, redisgroup.Options{Mode: redisgroup.Cluster, Primaries: 1, Replicas: 1})
	s, old, successor := r.Open(t), r.Group.Nodes[0], r.Group.Nodes[1]
	useEveryKey(t, s, "alice")
	require.NoError(t, successor.Client.ScriptFlush(t.Context()).Err())
	require.NoError(t, successor.Client.ClusterFailover(t.Context()).Err())
	awaitSuccessor(t, r, old)
	require.NoError(t, r.Group.AwaitHealthy(t.Context()))
	useEveryKey(t, s, "bob")
}

func TestFault_OneSentinelIsEnoughToFindThePrimaryAndNoneToKeepIt(t *testing.T) {
	t.Parallel()
	r := storetest.StartGroup(t, redisgroup.Options{Mode: redisgroup.Sentinel, Replicas: 2})
	sentinels := r.Group.Sentinels
	require.NoError(t, sentinels[0].Freeze())
	sentinels[1].Kill()
	traffic := startTraffic(t, r.Open(t))

	sentinels[2].Kill()
	time.Sleep(time.Second) // for a survey to fail
	traffic.finish(t)
}

func openAtFirstSentinel(t *testing.T, r *storetest.Redis) *store.Store {
	t.Helper()
	options := r.StoreOptions()
	options.URL = regexp.MustCompile(`addr=[^&]*&`).ReplaceAllString(options.URL, "")
	return storetest.Open(t, options)
}

// Only the Sentinel that leads a failover knows that it has begun.
func TestFault_SentinelsThatTheURLLeavesOutAreAllAsked(t *testing.T) {
	t.Parallel()
	r := storetest.StartGroup(t, redisgroup.Options{Mode: redisgroup.Sentinel, Replicas: 1})
	openAtFirstSentinel(t, r)
	r.Group.Sentinels[0].Kill()
	for range 4 {
		time.Sleep(500 * time.Millisecond) // a survey
		for _, sentinel := range r.Group.Sentinels[1:] {
			require.Contains(t, sentinel.Client.ClientList(t.Context()).Val(), "user="+redisgroup.SentinelUser)
		}
	}
}

func TestFault_AFailoverIsFollowedThoughTheURLsOnlySentinelIsFrozen(t *testing.T) {
	t.Parallel()
	r := storetest.StartGroup(t, redisgroup.Options{Mode: redisgroup.Sentinel, Replicas: 2, DownAfter: quickToFail})
	traffic, primary := startTraffic(t, openAtFirstSentinel(t, r)), r.PrimaryOf(t, "alice")

	require.NoError(t, r.Group.Sentinels[0].Freeze())
	primary.Kill()
	awaitSuccessor(t, r, primary)
	traffic.finish(t)
}

// Sentinels do this to each node that they reconfigure, and a proxy to connections that idle.
func TestFault_ConnectionsThatRedisHasClosedFailNoCall(t *testing.T) {
	t.Parallel()
	r := storetest.StartGroup(t, redisgroup.Options{})
	s, cache := r.Open(t), storetest.OpenCache(t, r.StoreOptions())
	session := storetest.Login(t, s, "alice")
	r.Must(t, "CLIENT", "PAUSE", 500) // so that each call takes a connection of its own
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() { _ = readsOf(t, s, session)["read logs"]() })
	}
	callers.Wait()
	eventually(t, func() error { return cache.Ping(t.Context()) })

	require.Greater(t, r.Must(t, "CLIENT", "KILL", "USER", redisgroup.User), int64(4))
	requireStatus(t, s, store.Live, session)
	assert.NoError(t, cache.Ping(t.Context()), "the cache tries nothing twice")
}
