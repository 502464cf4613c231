package store_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

func TestFault_ACallThatNoReplicaConfirmsFails(t *testing.T) {
	t.Parallel()
	inModes(t, allModes, redisgroup.Options{Replicas: 1}, func(t *testing.T, r *storetest.Redis) {
		t.Helper()
		s := r.Open(t)
		session := storetest.Login(t, s, "alice")
		reads, writes := readsOf(t, s, session), writesOf(t, s, session)

		replica := r.ReplicasOf(t, r.PrimaryOf(t, "alice"))[0]
		require.NoError(t, replica.Freeze())
		reads.assertFailWith(t, store.ErrUnconfirmed)
		writes.assertFailWith(t, store.ErrUnconfirmed)

		require.NoError(t, replica.Thaw())
		reads.awaitSuccess(t)
		writes.awaitSuccess(t)
	})
}

func TestFault_SingleModeWaitsForAReplicaOnlyWhileItHasOne(t *testing.T) {
	t.Parallel()
	r := storetest.StartGroup(t, redisgroup.Options{Replicas: 1})
	replica := r.Group.Nodes[1]
	byDefault, insisting := r.Open(t), openWithAcks(t, r, 1)
	session := storetest.Login(t, byDefault, "alice")
	load := readsOf(t, byDefault, session)["load"]

	replica.Kill()
	eventually(t, load)
	readsOf(t, insisting, session).assertFailWith(t, store.ErrUnconfirmed)

	require.NoError(t, replica.Restart(t.Context()))
	require.NoError(t, r.Group.AwaitHealthy(t.Context()))
	require.NoError(t, replica.Freeze())
	eventually(t, func() error {
		if err := load(); !errors.Is(err, store.ErrUnconfirmed) {
			return fmt.Errorf("the store does not wait for the replica: %v", err) //nolint:errorlint // it is usually nil
		}
		return nil
	})
	assert.NoError(t, readsOf(t, openWithAcks(t, r, 0), session)["load"]())
}

func TestFault_ServiceGoesOnWithOneOfTwoReplicas(t *testing.T) {
	t.Parallel()
	inModes(t, allModes, redisgroup.Options{Primaries: 1, Replicas: 2}, func(t *testing.T, r *storetest.Redis) {
		t.Helper()
		traffic := startTraffic(t, r.Open(t))
		replicas := r.ReplicasOf(t, r.PrimaryOf(t, "alice"))
		require.NoError(t, replicas[0].Freeze())
		traffic.awaitService(t)

		require.NoError(t, replicas[0].Thaw())
		replicas[1].Kill()
		traffic.finish(t)
	})
}

func TestFault_AFullRedisStillConfirmsReadsAndRevocations(t *testing.T) {
	t.Parallel()
	inModes(t, failoverModes, redisgroup.Options{Primaries: 1, Replicas: 1}, func(t *testing.T, r *storetest.Redis) {
		t.Helper()
		s := r.Open(t)
		session := storetest.Login(t, s, "alice")
		r.MustOnAll(t, "CONFIG", "SET", "maxmemory", 1)
		assert.True(t, store.IsFull(writesOf(t, s, session)["issue"]()))
		requireStatus(t, s, store.Live, session)
		assert.Equal(t, 1, revoke(t, s, session, time.Now()))

		primary := r.PrimaryOf(t, "alice")
		replica := r.ReplicasOf(t, primary)[0]
		assert.Equal(t, holdings(t, primary, "alice"), holdings(t, replica, "alice"))
		require.NoError(t, replica.Freeze())
		readsOf(t, s, session).assertFailWith(t, store.ErrUnconfirmed)
		assert.ErrorIs(t, writesOf(t, s, session)["revoke"](), store.ErrUnconfirmed)
	})
}

// holdings returns one node's copy of a subject's Hash.
func holdings(t *testing.T, node *redisgroup.Node, subject string) map[string]string {
	t.Helper()
	pipe := node.Client.Pipeline()
	pipe.ReadOnly(t.Context())
	hash := pipe.HGetAll(t.Context(), storetest.SubjectKey(subject))
	_, _ = pipe.Exec(t.Context()) // only a Cluster has READONLY
	require.NoError(t, hash.Err())
	require.NotEmpty(t, hash.Val())
	return hash.Val()
}

func TestFault_AReplicaThatIsStillLoadingIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t, "--repl-diskless-sync-delay", "0")
	s := r.Open(t)
	session := storetest.Login(t, s, "alice")
	replica := storetest.Start(t, "--key-load-delay", "10000000")
	host, port, _ := net.SplitHostPort(r.Server.Addr)
	replica.Must(t, "REPLICAOF", host, port)
	require.Eventually(t, func() bool {
		storetest.Login(t, s, "bob")
		return strings.Contains(r.Info(t.Context(), "replication").Val(), "state=online")
	}, time.Minute, 10*time.Millisecond)
	requireStatus(t, r.Open(t), store.Live, session)
}

// Sentinels may promote the replica that has gone, while the other goes on confirming.
func TestFault_NoCallIsConfirmedOnceAFailoverHasBegunWithAReplicaMissing(t *testing.T) {
	t.Parallel()
	r, s := openOnTwoReplicas(t)
	session := storetest.Login(t, s, "alice")
	require.NoError(t, r.Group.Nodes[1].Freeze())
	writesOf(t, s, session).awaitSuccess(t)

	eventually(t, func() error {
		return r.Group.Sentinels[0].Client.Do(t.Context(), "SENTINEL", "FAILOVER", redisgroup.MasterName).Err()
	})
	_, err := s.RevokeSession(t.Context(), session.ID, time.Now())
	require.Error(t, err)
}

// They often share a machine.
func TestFault_AFrozenSentinelIsNotWaitedForAfterEachWriteWhenAReplicaHasGoneWithIt(t *testing.T) {
	t.Parallel()
	r, s := openOnTwoReplicas(t)
	require.NoError(t, errors.Join(r.Group.Nodes[1].Freeze(), r.Group.Sentinels[1].Freeze()))
	writesOf(t, s, storetest.Login(t, s, "alice")).awaitSuccess(t)
	require.Eventually(t, func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond) // less than it would be waited for
		defer cancel()
		return errorOf(s.RevokeClient(ctx, "web")) == nil
	}, 10*time.Second, time.Millisecond, "after 15 s the Sentinels are not asked at all")
}

func TestFault_AMissingReplicaIsNotDoneWithoutOnTheWordOfAMinorityOfSentinels(t *testing.T) {
	t.Parallel()
	r, s := openOnTwoReplicas(t)
	session := storetest.Login(t, s, "alice")
	for _, node := range []*redisgroup.Node{r.Group.Sentinels[1], r.Group.Sentinels[2], r.Group.Nodes[1]} {
		require.NoError(t, node.Freeze())
	}
	_, err := s.RevokeSession(t.Context(), session.ID, time.Now())
	require.ErrorIs(t, err, store.ErrUnconfirmed)
	require.NoError(t, r.Group.Sentinels[1].Thaw())
	writesOf(t, s, session).awaitSuccess(t)
}
