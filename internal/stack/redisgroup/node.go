package redisgroup

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/tokengate/tokengate/internal/stack"
)

const sentinelKind = "sentinel"

// Node is a data node or a Sentinel. Its methods are safe for concurrent use.
type Node struct {
	Name string // such as node-0 or sentinel-2
	Dir  string // holds its configuration and data, across restarts

	Addr, BusAddr             string // where it listens; only a Cluster has a bus
	PublicAddr, PublicBusAddr string // what it announces: the same, or relays

	// Client has all rights, goes past any relay, and follows no redirection.
	Client *redis.Client

	id      string // among Sentinels, or in the Cluster
	command stack.Command

	mu      sync.Mutex
	process *stack.Process
	up      bool
}

func (g *Group) newNodes(kind string, count int) (nodes []*Node, err error) {
	for i := range count {
		node, err := g.newNode(kind, i)
		if err != nil {
			return nodes, err
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

func (g *Group) newNode(kind string, number int) (n *Node, err error) {
	n = &Node{Name: fmt.Sprintf("%s-%d", kind, number)}
	n.Dir = filepath.Join(g.dir, n.Name)
	n.command = stack.Command{Program: g.options.Program, Args: []string{n.configFile()}, Ready: n.ping}
	if kind == sentinelKind {
		n.id = fmt.Sprintf("%x", rand.Text()[:20])
		n.command.Args = append(n.command.Args, "--sentinel")
	} else {
		n.command.Args = append(n.command.Args, g.options.Args...)
	}
	if err = g.assign(n, &n.Addr, &n.PublicAddr); err != nil {
		return nil, err
	}
	if g.options.Mode == Cluster {
		if err = g.assign(n, &n.BusAddr, &n.PublicBusAddr); err != nil {
			return nil, err
		}
	}
	n.Client = redis.NewClient(&redis.Options{
		Addr: n.Addr, Password: g.adminPassword, TLSConfig: g.certificates.ClientConfig(),
		Protocol: 2, DisableIdentity: true, ContextTimeoutEnabled: true,
		MaxRetries: 3, MinRetryBackoff: -1, // Sentinels drop the clients of a node that they reconfigure
		DialerRetries: 1, DialerRetryTimeout: time.Millisecond, ReadTimeout: time.Minute,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
	return n, nil
}

func (g *Group) assign(n *Node, addr, public *string) (err error) {
	if *addr, err = stack.FreeAddr(); err != nil {
		return err
	}
	n.command.Listens = append(n.command.Listens, *addr)
	if *public = *addr; g.options.Relay != nil {
		*public, err = g.options.Relay(n, *addr)
	}
	return err
}

func (n *Node) configFile() string { return filepath.Join(n.Dir, "redis.conf") }

func (n *Node) writeConfig(lines []string) error {
	if err := os.Mkdir(n.Dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(n.configFile(), []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}

func (n *Node) ping(ctx context.Context) error {
	// go-redis would log each refused connection.
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", n.Addr)
	if err != nil {
		return err
	}
	conn.Close()
	return n.Client.Ping(ctx).Err()
}

// Restart kills the node if it runs, starts it from what is in its folder, and
// waits until it answers.
func (n *Node) Restart(ctx context.Context) error {
	n.Kill()
	process, err := stack.Start(ctx, n.command)
	if err != nil {
		return fmt.Errorf("%s: %w", n.Name, err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.process, n.up = process, true
	return nil
}

// Kill ends the node as a crash would.
func (n *Node) Kill() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.process != nil {
		n.process.Kill()
	}
	n.up = false
}

// Freeze stops the process, whose connections stay open.
func (n *Node) Freeze() error { return n.signal(syscall.SIGSTOP) }

// Thaw lets a frozen node go on.
func (n *Node) Thaw() error { return n.signal(syscall.SIGCONT) }

func (n *Node) signal(sig syscall.Signal) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	err := n.process.Signal(sig)
	n.up = err == nil && sig == syscall.SIGCONT
	return err
}

// Up reports whether the node has been neither killed nor frozen.
func (n *Node) Up() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.up
}

// Output returns the node's log since it last started.
func (n *Node) Output() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.process.Output()
}

// Replication returns the fields of INFO replication.
func (n *Node) Replication(ctx context.Context) (map[string]string, error) {
	sections, err := n.Client.InfoMap(ctx, "replication").Result()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.Name, err)
	}
	return sections["Replication"], nil
}
