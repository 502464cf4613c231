package redisgroup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	patience     = time.Minute
	probeTimeout = 2 * time.Second
	probePause   = 50 * time.Millisecond
)

// AwaitHealthy waits until every node is up, each primary has all its replicas
// online, and all Sentinels or Cluster nodes know as much.
func (g *Group) AwaitHealthy(ctx context.Context) error { return await(ctx, g.healthy) }

func (g *Group) healthy(ctx context.Context) error {
	for _, node := range slices.Concat(g.Nodes, g.Sentinels) {
		if !node.Up() {
			return fmt.Errorf("%s is killed or frozen", node.Name)
		}
	}
	if err := g.replicated(ctx); err != nil {
		return err
	}
	switch g.options.Mode {
	case Sentinel:
		return g.sentinelsAgree(ctx)
	case Cluster:
		return g.clusterAgrees(ctx)
	default:
		return nil
	}
}

func (g *Group) replicated(ctx context.Context) error {
	primaries := 0
	for _, node := range g.Nodes {
		info, err := node.Replication(ctx)
		if err != nil {
			return err
		}
		if info["role"] != "master" {
			if info["master_link_status"] != "up" {
				return fmt.Errorf("%s is cut off from its primary", node.Name)
			}
			continue
		}
		primaries++
		if err := node.confirmedBy(ctx, g.options.Replicas); err != nil {
			return err
		}
	}
	if primaries != g.options.Primaries {
		return fmt.Errorf("%d nodes act as primaries", primaries)
	}
	return nil
}

// confirmedBy makes a write that changes no key. A replica shows as online up to a
// second before it is sent any.
func (n *Node) confirmedBy(ctx context.Context, replicas int) error {
	pipe := n.Client.Pipeline()
	pipe.FunctionFlush(ctx)
	acks := pipe.Do(ctx, "WAIT", replicas, probePause.Milliseconds())
	if _, err := pipe.Exec(ctx); err != nil {
		return fmt.Errorf("%s: %w", n.Name, err)
	}
	if got, _ := acks.Int(); got < replicas {
		return fmt.Errorf("%s has %d replicas that confirm its writes", n.Name, got)
	}
	return nil
}

// Primary returns the primary of a Cluster slot, or in the other modes the only
// one. It goes by the newest view that a Sentinel or Cluster node holds, so the
// node may be dead, and a deposed one may still answer.
func (g *Group) Primary(ctx context.Context, slot int) (*Node, error) {
	witnesses, ask := g.Nodes, g.primaryByRole
	switch g.options.Mode {
	case Single:
	case Sentinel:
		witnesses, ask = g.Sentinels, g.primaryBySentinel
	case Cluster:
		ask = func(ctx context.Context, n *Node) (claim, error) { return g.primaryOfSlot(ctx, n, slot) }
	}
	var newest claim
	failures := []error{errors.New("no primary is known")}
	for _, witness := range witnesses {
		if !witness.Up() {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		c, err := ask(ctx, witness)
		cancel()
		failures = append(failures, err)
		if c.primary != nil && (newest.primary == nil || c.epoch > newest.epoch) {
			newest = c
		}
	}
	if newest.primary == nil {
		return nil, errors.Join(failures...)
	}
	return newest.primary, nil
}

// claim is one node's word on who is primary.
type claim struct {
	primary *Node
	epoch   int
}

func (*Group) primaryByRole(ctx context.Context, n *Node) (claim, error) {
	info, err := n.Replication(ctx)
	if info["role"] != "master" {
		return claim{}, err
	}
	return claim{primary: n}, nil
}

// Replicas returns the nodes that are up and set to follow a primary.
func (g *Group) Replicas(ctx context.Context, primary *Node) (replicas []*Node, err error) {
	for _, node := range g.Nodes {
		if !node.Up() {
			continue
		}
		info, err := node.Replication(ctx)
		if err != nil {
			return nil, err
		}
		if info["master_port"] == portOf(primary.PublicAddr) {
			replicas = append(replicas, node)
		}
	}
	return replicas, nil
}

// announcing returns the data node that announces a port, or nil.
func (g *Group) announcing(port string) *Node {
	for _, node := range g.Nodes {
		if portOf(node.PublicAddr) == port {
			return node
		}
	}
	return nil
}

// await polls until check passes.
func await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		probeCtx, cancelProbe := context.WithTimeout(ctx, probeTimeout)
		err := check(probeCtx)
		cancelProbe()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w while %w", ctx.Err(), err)
		case <-time.After(probePause):
		}
	}
}
