package redisgroup

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Migration moves a Cluster slot key by key, in the steps that redis-cli takes.
type Migration struct {
	Slot     int
	From, To *Node

	group *Group
}

// MoveSlot moves a slot to another primary.
func (g *Group) MoveSlot(ctx context.Context, slot int) error {
	m, err := g.BeginMigration(ctx, slot)
	if err != nil {
		return err
	}
	return m.Finish(ctx)
}

// BeginMigration marks a slot as moving to the next primary, and moves no key yet.
func (g *Group) BeginMigration(ctx context.Context, slot int) (*Migration, error) {
	from, err := g.Primary(ctx, slot)
	if err != nil {
		return nil, err
	}
	after := slices.Index(g.Nodes, from) + 1
	for _, to := range slices.Concat(g.Nodes[after:], g.Nodes[:after-1]) {
		if !to.Up() {
			continue
		}
		if c, _ := g.primaryByRole(ctx, to); c.primary != nil {
			m := &Migration{Slot: slot, From: from, To: to, group: g}
			if err := m.setSlot(ctx, to, "IMPORTING", from); err != nil {
				return nil, err
			}
			return m, m.setSlot(ctx, from, "MIGRATING", to)
		}
	}
	return nil, errors.New("no other primary is up")
}

// Move moves one key, if it is still there.
func (m *Migration) Move(ctx context.Context, key string) error {
	const timeoutMillis = 10_000
	command := []any{"MIGRATE", host, portOf(m.To.Addr), key, 0, timeoutMillis}
	if password := m.group.adminPassword; password != "" {
		command = append(command, "AUTH", password)
	}
	return m.From.Client.Do(ctx, command...).Err()
}

// Finish moves the keys that are left and hands the slot over.
func (m *Migration) Finish(ctx context.Context) error {
	for {
		keys, err := m.From.Client.ClusterGetKeysInSlot(ctx, m.Slot, 100).Result()
		if err != nil {
			return err
		}
		if len(keys) == 0 {
			break
		}
		for _, key := range keys {
			if err := m.Move(ctx, key); err != nil {
				return fmt.Errorf("move %s: %w", key, err)
			}
		}
	}
	if err := m.setSlot(ctx, m.To, "NODE", m.To); err != nil {
		return err
	}
	return m.setSlot(ctx, m.From, "NODE", m.To) // the others hear of it on the bus
}

func (m *Migration) setSlot(ctx context.Context, on *Node, state string, peer *Node) error {
	if err := on.Client.Do(ctx, "CLUSTER", "SETSLOT", m.Slot, state, peer.id).Err(); err != nil {
		return fmt.Errorf("%s: set slot %d to %s: %w", on.Name, m.Slot, state, err)
	}
	return nil
}
