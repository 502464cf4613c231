// Package redisgroup runs a Redis deployment on loopback, for tests: one primary,
// Sentinel or Cluster, with replicas, TLS and ACL users if they are wanted. It is
// apart from package stack, which the shipped binary holds.
package redisgroup

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tokengate/tokengate/internal/stack"
)

// Mode is a topology, spelt as --redis-mode takes it.
type Mode string

// The modes. Single may have replicas, but nothing promotes them.
const (
	Single   Mode = "single"
	Sentinel Mode = "sentinel"
	Cluster  Mode = "cluster"
)

// Options configures Start.
type Options struct {
	Program    string   // "" means redis-server
	Mode       Mode     // "" means Single
	Primaries  int      // of a Cluster; 0 means 3
	Replicas   int      // of each primary
	TLS        bool     // on every link, with client certificates required
	ACL        *ACL     // nil means no passwords
	Persistent bool     // keep an append-only file; SAVE works either way
	Args       []string // further settings for the data nodes, such as "--maxmemory", "8mb"

	// DownAfter is how long a node may be silent before it counts as failed. 0 means 5 s.
	DownAfter time.Duration

	// Relay, if set, is called before a node first starts, for each address that
	// it will listen on: its Addr and, in a Cluster, its BusAddr. It returns the
	// loopback address of a TCP relay to target, which the node then announces.
	// Replicas, Sentinels and the service all reach the node through it.
	Relay func(node *Node, target string) (addr string, err error)
}

// ACL holds the rules of the service's users, such as "~* &* +@all".
type ACL struct {
	Data, Sentinel string
}

// Group is a running deployment.
type Group struct {
	Nodes     []*Node // the data nodes; those that began as primaries come first
	Sentinels []*Node
	Access    Access

	options       Options
	dir           string
	adminPassword string // of the default user, which the nodes and this package use
	certificates  *stack.Certificates
}

// Start starts a deployment and waits until it is healthy.
func Start(ctx context.Context, options Options) (*Group, error) {
	options.Program = cmp.Or(options.Program, "redis-server")
	options.Mode = cmp.Or(options.Mode, Single)
	options.DownAfter = cmp.Or(options.DownAfter, 5*time.Second)
	options.Primaries = cmp.Or(options.Primaries, 3)
	if options.Mode != Cluster {
		options.Primaries = 1
	}
	dir, err := os.MkdirTemp("", "tokengate-redis-")
	if err != nil {
		return nil, err
	}
	g := &Group{options: options, dir: dir}
	if err := g.start(ctx); err != nil {
		g.Stop()
		return nil, fmt.Errorf("start Redis in %s mode: %w", options.Mode, err)
	}
	return g, nil
}

func (g *Group) start(ctx context.Context) error {
	if err := g.plan(); err != nil {
		return err
	}
	if err := launch(ctx, g.Nodes, g.dataConfig); err != nil {
		return err
	}
	switch g.options.Mode {
	case Single:
	case Sentinel:
		// A Sentinel that found a replica unattached would take seconds to look again.
		if err := await(ctx, g.replicated); err != nil {
			return err
		}
		if err := launch(ctx, g.Sentinels, g.sentinelConfig); err != nil {
			return err
		}
	case Cluster:
		if err := g.formCluster(ctx); err != nil {
			return err
		}
	}
	return g.AwaitHealthy(ctx)
}

// plan settles the secrets, folders and addresses.
func (g *Group) plan() (err error) {
	if g.options.ACL != nil {
		g.adminPassword = rand.Text()
	}
	if g.options.TLS {
		if g.certificates, err = stack.NewCertificates(g.dir); err != nil {
			return err
		}
	}
	if g.Nodes, err = g.newNodes("node", g.options.Primaries*(1+g.options.Replicas)); err != nil {
		return err
	}
	if g.options.Mode == Sentinel {
		if g.Sentinels, err = g.newNodes(sentinelKind, sentinels); err != nil {
			return err
		}
	}
	g.Access = g.newAccess()
	return nil
}

func launch(ctx context.Context, nodes []*Node, config func(*Node) []string) error {
	var starts errgroup.Group
	for _, node := range nodes {
		starts.Go(func() error {
			if err := node.writeConfig(config(node)); err != nil {
				return err
			}
			return node.Restart(ctx)
		})
	}
	return starts.Wait()
}

// Mode returns the group's topology.
func (g *Group) Mode() Mode { return g.options.Mode }

// Stop kills every process and removes its files.
func (g *Group) Stop() {
	for _, node := range slices.Concat(g.Sentinels, g.Nodes) {
		node.Kill()
		_ = node.Client.Close()
	}
	_ = os.RemoveAll(g.dir)
}
