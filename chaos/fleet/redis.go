package fleet

import (
	"bytes"
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/tokengate/tokengate/chaos/relay"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

// Redis is one primary that keeps what it confirms, or primaries with two replicas each.
type Redis struct {
	*redisgroup.Group
	Links    map[*redisgroup.Node]*relay.Relay // to each node and Sentinel
	BusLinks map[*redisgroup.Node]*relay.Relay // in a Cluster

	fleet *Fleet
}

func (f *Fleet) startRedis(ctx context.Context) (err error) {
	const allRights = "~* &* +@all"
	r := &Redis{Links: map[*redisgroup.Node]*relay.Relay{}, BusLinks: map[*redisgroup.Node]*relay.Relay{}, fleet: f}
	options := redisgroup.Options{
		Program: f.options.Redis, Mode: f.options.Mode, Replicas: 2, DownAfter: time.Second,
		ACL: &redisgroup.ACL{Data: allRights, Sentinel: allRights},
		Relay: func(node *redisgroup.Node, target string) (string, error) {
			link, err := f.relayTo(ctx, target)
			if err != nil {
				return "", err
			}
			if r.Links[node] == nil {
				r.Links[node] = link
			} else {
				r.BusLinks[node] = link
			}
			return link.Addr, nil
		},
	}
	if options.Mode == redisgroup.Single {
		options.Replicas, options.Persistent, options.Args = 0, true, []string{"--appendfsync", "always"}
	}
	if r.Group, err = redisgroup.Start(ctx, options); err != nil {
		return err
	}
	f.Redis = r
	for _, sentinel := range r.Sentinels {
		err = errors.Join(err, hurry(ctx, sentinel))
	}
	return err
}

// hurry shortens two waits between one fault and the next: the 10 s in which a Sentinel sees
// that a replica is back, and the 30 s for which it distrusts its clock after a freeze.
func hurry(ctx context.Context, sentinel *redisgroup.Node) error {
	return sentinel.Client.Do(ctx, "SENTINEL", "DEBUG", "INFO-PERIOD", 1000, "TILT-PERIOD", 500).Err()
}

func (r *Redis) addPassword(ctx context.Context, password string) (err error) {
	for _, node := range r.Nodes {
		err = errors.Join(err, node.Client.ACLSetUser(ctx, redisgroup.User, ">"+password).Err(), node.Client.ConfigRewrite(ctx).Err())
	}
	for _, node := range r.Sentinels {
		err = errors.Join(err, node.Client.ACLSetUser(ctx, redisgroup.SentinelUser, ">"+password).Err(), node.Client.Do(ctx, "SENTINEL", "FLUSHCONFIG").Err())
	}
	return err
}

// Restart starts a node or Sentinel that was killed.
func (r *Redis) Restart(ctx context.Context, node *redisgroup.Node) error {
	if err := errors.Join(r.fleet.keepLog(node.Name, node.Output()), node.Restart(ctx)); err != nil {
		return err
	}
	if slices.Contains(r.Sentinels, node) {
		return hurry(ctx, node)
	}
	return nil
}

// Demote makes a deposed primary a replica, which Sentinels would do only after 8 s.
func (r *Redis) Demote(ctx context.Context, deposed *redisgroup.Node) error {
	if r.Mode() != redisgroup.Sentinel {
		return nil
	}
	primary, err := r.Primary(ctx, 0)
	if err != nil || primary == deposed {
		return err
	}
	host, port, err := net.SplitHostPort(primary.PublicAddr)
	return errors.Join(err, deposed.Client.Do(ctx, "REPLICAOF", host, port).Err(), deposed.Client.ConfigRewrite(ctx).Err())
}

// Peers picks the connections that other nodes and Sentinels make.
func (r *Redis) Peers(greeting []byte) bool {
	return !slices.ContainsFunc(r.fleet.Services, func(s *Service) bool { return s.Calls(greeting) })
}

// HarmBus acts on a Cluster node's gossip, whichever end began the connection.
func (r *Redis) HarmBus(ctx context.Context, node *redisgroup.Node, effect relay.Effect) error {
	if r.Mode() != redisgroup.Cluster {
		return nil
	}
	id, err := node.Client.ClusterMyID(ctx).Result()
	for _, link := range r.BusLinks {
		const senderAt = 40 // in Redis's clusterMsg
		link.Harm(func(greeting []byte) bool { return bytes.Index(greeting, []byte(id)) == senderAt }, effect)
	}
	r.BusLinks[node].Harm(relay.Everyone, effect)
	return err
}

// Primaries returns the nodes that act as one.
func (r *Redis) Primaries(ctx context.Context) (primaries []*redisgroup.Node, err error) {
	for _, node := range r.Nodes {
		info, err := node.Replication(ctx)
		if err != nil {
			return nil, err
		}
		if info["role"] == "master" {
			primaries = append(primaries, node)
		}
	}
	return primaries, nil
}

func (r *Redis) stop() (err error) {
	r.Stop()
	for _, node := range slices.Concat(r.Nodes, r.Sentinels) {
		err = errors.Join(err, r.fleet.keepLog(node.Name, node.Output()))
	}
	return err
}
