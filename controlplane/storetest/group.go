package storetest

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

func program() string { return os.Getenv("STORETEST_PROGRAM") }

// StartGroup runs a group until the test ends. It has TLS, and the store's users
// have the least rights that the manual gives: a command that is denied fails the test.
func StartGroup(tb testing.TB, options redisgroup.Options) *Redis {
	tb.Helper()
	r := startGroup(tb, options)
	tb.Cleanup(func() {
		r.checkRights(tb)
		if tb.Failed() {
			r.keepLogs(tb)
		}
		r.stop()
	})
	return r
}

func startGroup(tb testing.TB, options redisgroup.Options) *Redis {
	tb.Helper()
	options.Program, options.TLS, options.ACL = program(), true, LeastRights(tb)
	group, err := redisgroup.Start(tb.Context(), options)
	require.NoError(tb, err)

	// Outside a Cluster this client stays with the first primary.
	first := group.Nodes[0].Client
	if group.Mode() != redisgroup.Cluster {
		return &Redis{UniversalClient: first, Group: group}
	}
	like := first.Options()
	return &Redis{Group: group, UniversalClient: redis.NewClusterClient(&redis.ClusterOptions{
		Addrs: []string{like.Addr}, Password: like.Password, TLSConfig: like.TLSConfig, Protocol: like.Protocol,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})}
}

func (r *Redis) stop() {
	_ = r.Close()
	r.Group.Stop()
}

// keepLogs leaves the nodes' logs where `go test -artifacts` keeps them.
func (r *Redis) keepLogs(tb testing.TB) {
	tb.Helper()
	for _, node := range slices.Concat(r.Group.Nodes, r.Group.Sentinels) {
		assert.NoError(tb, os.WriteFile(filepath.Join(tb.ArtifactDir(), node.Name+".log"), []byte(node.Output()), 0o600))
	}
}

func groupOptions(group *redisgroup.Group) store.Options {
	access := group.Access
	options := store.Options{
		URL: access.URL, Mode: store.Mode(access.Mode), Namespace: Namespace,
		Password: access.Password, SentinelPassword: access.SentinelPassword,
		CAFile: access.CAFile, CertFile: access.CertFile, KeyFile: access.KeyFile,
	}
	if len(group.Nodes) == 1 && access.Mode != redisgroup.Single {
		options.Acks = new(0)
	}
	return options
}

// Flush removes all keys.
func (r *Redis) Flush(tb testing.TB) {
	tb.Helper()
	for _, primary := range r.primaries(tb) {
		require.NoError(tb, primary.FlushAll(tb.Context()).Err())
	}
}

// SlotOf returns the slot of a subject's shard, or 0 outside a Cluster.
func (r *Redis) SlotOf(tb testing.TB, subject string) int {
	tb.Helper()
	if r.Group.Mode() != redisgroup.Cluster {
		return 0
	}
	slot, err := r.nodes()[0].ClusterKeySlot(tb.Context(), LogKey(subject)).Result()
	require.NoError(tb, err)
	return int(slot)
}

// PrimaryOf returns the node of a group that is now the primary for a subject.
func (r *Redis) PrimaryOf(tb testing.TB, subject string) *redisgroup.Node {
	tb.Helper()
	primary, err := r.Group.Primary(tb.Context(), r.SlotOf(tb, subject))
	require.NoError(tb, err)
	return primary
}

// ReplicasOf returns the nodes of a group that are up and follow a primary.
func (r *Redis) ReplicasOf(tb testing.TB, primary *redisgroup.Node) []*redisgroup.Node {
	tb.Helper()
	replicas, err := r.Group.Replicas(tb.Context(), primary)
	require.NoError(tb, err)
	return replicas
}
