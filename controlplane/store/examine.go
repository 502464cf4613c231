package store

import (
	"context"
	"maps"
)

// A Cache's connection vets nothing and confirms nothing, so a checkup can read the
// store's Redis through one without writing to it.

// Examine is Nodes with more items, where Redis reveals them: "appendfsync" and "cluster_size".
func (c *Cache) Examine(ctx context.Context) ([]NodeInfo, error) {
	nodes, err := c.Nodes(ctx)
	for _, info := range nodes {
		n := c.node(info.Addr)
		if info.Int("aof_enabled") == 1 {
			maps.Copy(info.Items, n.ConfigGet(ctx, "appendfsync").Val())
		}
		if info.Int("cluster_enabled") == 1 {
			info.Items["cluster_size"] = clusterItem(n.ClusterInfo(ctx), "cluster_size")
		}
	}
	return nodes, err
}

// StoredKeyring is Store.Keyring. It returns ErrNewerFormat if this release could not use it.
func (c *Cache) StoredKeyring(ctx context.Context) ([]byte, error) {
	unvetted := &Store{connection: c.connection}
	if err := unvetted.VetFormat(ctx); err != nil {
		return nil, err
	}
	return unvetted.Keyring(ctx)
}
