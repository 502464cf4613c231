package store

import (
	"context"
	"strconv"
)

// NodeInfo is what one primary says of itself.
type NodeInfo struct {
	Addr string
	// Items has the lines of INFO by name, such as "maxmemory". It is empty if Redis refuses INFO.
	Items map[string]string
}

// Int returns an item, or zero if it is missing.
func (n NodeInfo) Int(name string) int64 {
	number, _ := strconv.ParseInt(n.Items[name], 10, 64)
	return number
}

// Nodes describes each primary.
func (c *connection) Nodes(ctx context.Context) (nodes []NodeInfo, err error) {
	primaries, err := c.Primaries(ctx)
	for _, primary := range primaries {
		info, err := primary.Info(ctx)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, info)
	}
	return nodes, err
}
