package redisgroup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const slots = 16384

func (g *Group) formCluster(ctx context.Context) (err error) {
	primaries, replicas := g.Nodes[:g.options.Primaries], g.Nodes[g.options.Primaries:]
	var failures []error
	do := func(n *Node, command ...any) { failures = append(failures, n.Client.Do(ctx, command...).Err()) }
	for i, node := range primaries {
		do(node, "CLUSTER", "ADDSLOTSRANGE", i*slots/len(primaries), (i+1)*slots/len(primaries)-1)
	}
	for i, node := range g.Nodes {
		if node.id, err = node.Client.ClusterMyID(ctx).Result(); err != nil {
			return err
		}
		do(node, "CLUSTER", "SET-CONFIG-EPOCH", i+1)
		// Meeting all the others is quicker than hearing of them.
		for _, peer := range g.Nodes[:i] {
			do(node, "CLUSTER", "MEET", host, portOf(peer.PublicAddr), portOf(peer.PublicBusAddr))
		}
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	for i, node := range replicas {
		if err := await(ctx, func(ctx context.Context) error {
			return node.Client.ClusterReplicate(ctx, primaries[i%len(primaries)].id).Err()
		}); err != nil {
			return err
		}
	}
	return nil
}

// member is a line of CLUSTER NODES.
type member struct {
	id, primaryID string
	sound         bool
	epoch         int
	slots         []string // such as "7" and "9-12"; a slot on the move is left out
}

func (n *Node) members(ctx context.Context) (members []member, err error) {
	text, err := n.Client.ClusterNodes(ctx).Result()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.Name, err)
	}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		flags := strings.TrimPrefix(fields[2], "myself,")
		m := member{id: fields[0], primaryID: fields[3]}
		m.sound = (flags == "master" || flags == "slave") && fields[7] == "connected"
		m.slots = slices.DeleteFunc(fields[8:], func(s string) bool { return s[0] == '[' })
		if m.epoch, err = strconv.Atoi(fields[6]); err != nil {
			return nil, err
		}
		members = append(members, m)
	}
	return members, nil
}

func (m member) owns(slot int) bool {
	return slices.ContainsFunc(m.slots, func(span string) bool {
		var first, last int
		if n, _ := fmt.Sscanf(span, "%d-%d", &first, &last); n == 1 {
			last = first
		}
		return first <= slot && slot <= last
	})
}

func (g *Group) primaryOfSlot(ctx context.Context, witness *Node, slot int) (claim, error) {
	members, err := witness.members(ctx)
	for _, m := range members {
		if m.owns(slot) {
			return claim{g.Nodes[slices.IndexFunc(g.Nodes, func(n *Node) bool { return n.id == m.id })], m.epoch}, nil
		}
	}
	return claim{}, err
}

func (g *Group) clusterAgrees(ctx context.Context) error {
	var agreed []string
	for _, node := range g.Nodes {
		view, err := node.view(ctx)
		if err != nil {
			return err
		}
		if agreed == nil {
			agreed = view
		}
		if len(view) != len(g.Nodes) || !slices.Equal(view, agreed) {
			return fmt.Errorf("%s has a view of its own: %v", node.Name, view)
		}
	}
	return nil
}

// view returns the role and slots of each member that a node holds to be sound.
func (n *Node) view(ctx context.Context) (view []string, err error) {
	if info, err := n.Client.ClusterInfo(ctx).Result(); !strings.Contains(info, "cluster_state:ok") {
		return nil, errors.Join(fmt.Errorf("%s takes the Cluster to be down", n.Name), err)
	}
	members, err := n.members(ctx)
	for _, m := range members {
		if m.sound {
			view = append(view, fmt.Sprintln(m.id, m.primaryID, m.slots))
		}
	}
	slices.Sort(view)
	return view, err
}
