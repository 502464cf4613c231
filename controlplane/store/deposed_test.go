package store_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

func promote(t *testing.T, node *redisgroup.Node, followers ...*redisgroup.Node) {
	t.Helper()
	require.NoError(t, node.Client.Do(t.Context(), "REPLICAOF", "NO", "ONE").Err())
	host, port, _ := strings.Cut(node.PublicAddr, ":")
	for _, follower := range followers {
		require.NoError(t, follower.Client.Do(t.Context(), "REPLICAOF", host, port).Err())
	}
}

// assertServesNothing checks a store that can reach only a deposed primary.
func assertServesNothing(t *testing.T, s *store.Store, deposed *redisgroup.Node, session *store.Session) {
	t.Helper()
	require.NoError(t, deposed.Client.HSet(t.Context(), storetest.SubjectKey("alice"), "still", "answers").Err())
	readsOf(t, s, session).assertFailWith(t, store.ErrUnconfirmed)
	assert.ErrorIs(t, writesOf(t, s, session)["revoke"](), store.ErrUnconfirmed)
}

func TestFault_APrimaryThatUnseenSentinelsHaveDeposedServesNothing(t *testing.T) {
	t.Parallel()
	r, s := openOnTwoReplicas(t)
	nodes := r.Group.Nodes
	session := storetest.Login(t, s, "alice")
	for _, sentinel := range r.Group.Sentinels {
		sentinel.Kill()
	}

	// The other replica goes on confirming until it is told of the new primary.
	promote(t, nodes[1])
	assertServesNothing(t, s, nodes[0], session)
	promote(t, nodes[1], nodes[2])
	assertServesNothing(t, s, nodes[0], session)
}

func TestFault_AClusterPrimaryThatHasNotHeardOfItsSuccessorServesNothing(t *testing.T) {
	t.Parallel()
	var buses []*storetest.Relay
	r := storetest.StartGroup(t, redisgroup.Options{
		Mode: redisgroup.Cluster, Primaries: 1, Replicas: 1,
		Relay: func(node *redisgroup.Node, target string) (string, error) {
			if target == node.Addr {
				return target, nil
			}
			buses = append(buses, storetest.NewRelay(t, target))
			return buses[len(buses)-1].Addr, nil
		},
	})
	s, nodes := r.Open(t), r.Group.Nodes
	session := storetest.Login(t, s, "alice")
	for _, bus := range buses {
		bus.Cut()
	}
	require.NoError(t, nodes[1].Client.Do(t.Context(), "CLUSTER", "FAILOVER", "TAKEOVER").Err())
	nodes[1].Kill() // or the store would find it
	assertServesNothing(t, s, nodes[0], session)
}

// A managed service fails over so: the old primary becomes a replica, and its name is repointed.
func TestFault_TheStoreLeavesADemotedPrimaryForWhatItsAddressNowNames(t *testing.T) {
	t.Parallel()
	r := storetest.StartGroup(t, redisgroup.Options{Replicas: 1})
	old, successor := r.Group.Nodes[0], r.Group.Nodes[1]
	name, options := storetest.NewRelay(t, old.Addr), r.StoreOptions()
	options.URL = strings.Replace(options.URL, old.Addr, name.Addr, 1)
	options.Acks = new(1) // by default it would trust a primary whose replica has left
	s := storetest.Open(t, options)
	session := storetest.Login(t, s, "alice")

	promote(t, successor, old)
	for name, read := range readsOf(t, s, session) {
		assert.Error(t, read(), name)
	}
	assert.Error(t, writesOf(t, s, session)["revoke"]())

	name.Repoint(successor.Addr)
	require.NoError(t, r.Group.AwaitHealthy(t.Context()))
	readsOf(t, s, session).awaitSuccess(t)
	assert.Equal(t, 1, revoke(t, s, session, time.Now()))
}
