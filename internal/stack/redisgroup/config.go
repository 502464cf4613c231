package redisgroup

import (
	"fmt"
	"strings"
	"time"
)

const (
	host      = "127.0.0.1"
	sentinels = 3
	quorum    = 2
)

func portOf(addr string) string { return strings.TrimPrefix(addr, host+":") }

func (g *Group) commonConfig(n *Node) []string {
	lines := []string{"bind " + host, fmt.Sprintf("dir %q", n.Dir)}
	if g.options.ACL != nil {
		lines = append(lines, "requirepass "+g.adminPassword)
	}
	if !g.options.TLS {
		return append(lines, "port "+portOf(n.Addr))
	}
	return append(lines,
		"port 0", "tls-port "+portOf(n.Addr),
		fmt.Sprintf("tls-ca-cert-file %q", g.Access.CAFile),
		fmt.Sprintf("tls-cert-file %q", g.Access.CertFile),
		fmt.Sprintf("tls-key-file %q", g.Access.KeyFile),
		"tls-auth-clients yes", "tls-replication yes", "tls-cluster yes")
}

func (g *Group) dataConfig(n *Node) []string {
	lines := append(g.commonConfig(n),
		`save ""`, "repl-diskless-sync-delay 0",
		"replica-announce-ip "+host, "replica-announce-port "+portOf(n.PublicAddr))
	if g.options.Persistent {
		lines = append(lines, "appendonly yes")
	}
	if acl := g.options.ACL; acl != nil {
		lines = append(lines, "masterauth "+g.adminPassword, userLine(User, g.Access.Password, acl.Data))
	}
	if g.options.Mode == Cluster {
		return append(lines, g.clusterConfig(n)...)
	}
	if primary := g.Nodes[0]; n != primary {
		lines = append(lines, fmt.Sprintf("replicaof %s %s", host, portOf(primary.PublicAddr)))
	}
	return lines
}

func (g *Group) clusterConfig(n *Node) []string {
	announcePort := "cluster-announce-port "
	if g.options.TLS {
		announcePort = "cluster-announce-tls-port "
	}
	return []string{
		"cluster-enabled yes", "cluster-port " + portOf(n.BusAddr),
		"cluster-announce-ip " + host, announcePort + portOf(n.PublicAddr),
		"cluster-announce-bus-port " + portOf(n.PublicBusAddr),
		fmt.Sprint("cluster-node-timeout ", g.options.DownAfter.Milliseconds()),
		"cluster-allow-replica-migration no",
	}
}

// sentinelConfig names the replicas and the other Sentinels, which would take
// seconds to discover.
func (g *Group) sentinelConfig(n *Node) []string {
	setting := func(name string, values ...any) string {
		return strings.TrimSpace(fmt.Sprintln(append([]any{"sentinel", name, MasterName}, values...)...))
	}
	lines := append(g.commonConfig(n),
		"sentinel myid "+n.id, "sentinel announce-ip "+host, "sentinel announce-port "+portOf(n.PublicAddr),
		setting("monitor", host, portOf(g.Nodes[0].PublicAddr), quorum),
		setting("down-after-milliseconds", g.options.DownAfter.Milliseconds()),
		// After a failover, or a split vote, the next attempt waits for twice this.
		setting("failover-timeout", max(g.options.DownAfter, 4*time.Second).Milliseconds()))
	for _, replica := range g.Nodes[1:] {
		lines = append(lines, setting("known-replica", host, portOf(replica.PublicAddr)))
	}
	for _, peer := range g.Sentinels {
		if peer != n {
			lines = append(lines, setting("known-sentinel", host, portOf(peer.PublicAddr), peer.id))
		}
	}
	if acl := g.options.ACL; acl != nil {
		lines = append(lines, setting("auth-pass", g.adminPassword), userLine(SentinelUser, g.Access.SentinelPassword, acl.Sentinel))
	}
	return lines
}

func userLine(name, password, rules string) string {
	return fmt.Sprintf("user %s on >%s %s", name, password, rules)
}
