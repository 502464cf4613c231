package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// Primary is one server that holds keys, for questions about that server alone.
type Primary struct {
	Addr     string
	Database int

	c   *connection
	tag string // one that it holds
}

// Primaries returns them as last seen, whether or not they are up.
func (c *connection) Primaries(ctx context.Context) (primaries []Primary, err error) {
	l, err := c.known(ctx)
	if err != nil {
		return nil, fmt.Errorf("find Redis's primaries: %w", err)
	}
	for _, addr := range l.primaries() {
		held := slices.IndexFunc(allTags, func(tag string) bool { return l.owners[tag] == addr })
		primaries = append(primaries, Primary{addr, c.data.DB, c, allTags[held]})
	}
	return primaries, nil
}

// Info returns what the primary says of itself.
func (p Primary) Info(ctx context.Context) (NodeInfo, error) {
	info := NodeInfo{Addr: p.Addr, Items: map[string]string{}}
	sections, err := p.c.node(p.Addr).InfoMap(ctx).Result()
	if err != nil && !isForbidden(err) {
		return info, fmt.Errorf("ask Redis at %s: %w", p.Addr, err)
	}
	for _, section := range sections {
		maps.Copy(info.Items, section)
	}
	return info, nil
}

// ask sends commands to the primary, whatever keys they name.
func (p Primary) ask(ctx context.Context, pipe redis.Pipeliner, acceptable func(error) bool) error {
	var orders []order
	for _, command := range pipe.Cmds() {
		orders = append(orders, order{Cmder: command, tag: p.tag})
	}
	return p.c.dispatchAll(ctx, p.c.sendAlone, orders, acceptable)
}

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
