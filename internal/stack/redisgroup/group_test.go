package redisgroup

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/internal/tap"
)

func start(t *testing.T, options Options) *Group {
	t.Helper()
	t.Parallel()
	g, err := Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(g.Stop)
	return g
}

// relays returns an Options.Relay that passes everything on.
func relays(t *testing.T) func(*Node, string) (string, error) {
	t.Helper()
	return func(_ *Node, target string) (string, error) {
		listener, err := tap.Listen(t.Context(), "127.0.0.1:0", func(caller net.Conn) {
			_ = tap.Carry(t.Context(), caller, target, func([]byte, bool) bool { return true }) // the node may be down
		})
		require.NoError(t, err)
		t.Cleanup(func() { listener.Close() })
		return listener.Addr().String(), nil
	}
}

func TestRestartKeepsTheFolder(t *testing.T) {
	node := start(t, Options{}).Nodes[0]
	require.NoError(t, node.Client.Set(t.Context(), "key", "saved", 0).Err())
	require.NoError(t, node.Client.Save(t.Context()).Err())
	require.NoError(t, node.Client.Set(t.Context(), "key", "lost", 0).Err())

	require.NoError(t, node.Restart(t.Context()))
	assert.Equal(t, "saved", node.Client.Get(t.Context(), "key").Val())
}

func TestSentinelsPromoteAReplicaThroughRelays(t *testing.T) {
	all := "~* &* +@all"
	g := start(t, Options{Mode: Sentinel, Replicas: 1, TLS: true, ACL: &ACL{all, all}, DownAfter: 2 * time.Second, Relay: relays(t)})
	replicas, err := g.Replicas(t.Context(), g.Nodes[0])
	require.NoError(t, err)
	require.Equal(t, g.Nodes[1:], replicas)

	g.Nodes[0].Kill()
	require.Eventually(t, func() bool {
		primary, _ := g.Primary(t.Context(), 0)
		return primary == g.Nodes[1]
	}, time.Minute, probePause)
}

func TestClusterMovesASlotWithItsKeys(t *testing.T) {
	g := start(t, Options{Mode: Cluster, Replicas: 1, TLS: true, ACL: &ACL{Data: "+ping"}, Relay: relays(t)})
	slot := int(g.Nodes[0].Client.ClusterKeySlot(t.Context(), "key").Val())
	from, err := g.Primary(t.Context(), slot)
	require.NoError(t, err)
	require.NoError(t, from.Client.Set(t.Context(), "key", "value", 0).Err())

	require.NoError(t, g.MoveSlot(t.Context(), slot))
	require.NoError(t, g.AwaitHealthy(t.Context()))
	to, err := g.Primary(t.Context(), slot)
	require.NoError(t, err)
	assert.Equal(t, "value", to.Client.Get(t.Context(), "key").Val())
	assert.ErrorContains(t, from.Client.Get(t.Context(), "key").Err(), to.PublicAddr)
}
