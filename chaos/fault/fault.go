// Package fault harms a fleet under traffic, heals it, and times its recovery.
package fault

import (
	"slices"

	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

// Kind is one way to harm a fleet.
type Kind struct {
	Name string
	// Seamless means that no request through a proxy may fail.
	Seamless bool

	modes  []redisgroup.Mode
	inject func(*Scene) error // and heal
}

// Fits reports whether the fault can happen to a topology.
func (k Kind) Fits(mode redisgroup.Mode) bool { return slices.Contains(k.modes, mode) }

var (
	single     = []redisgroup.Mode{redisgroup.Single}
	sentinel   = []redisgroup.Mode{redisgroup.Sentinel}
	cluster    = []redisgroup.Mode{redisgroup.Cluster}
	replicated = slices.Concat(sentinel, cluster)
	anywhere   = slices.Concat(single, replicated)
)

// Kinds is all of them.
var Kinds = []Kind{
	{Name: "kill-service", modes: anywhere, inject: killService},
	{Name: "freeze-service", modes: anywhere, inject: freezeService},
	{Name: "rolling-restart", modes: anywhere, inject: rollingRestart, Seamless: true},
	{Name: "kill-proxy", modes: anywhere, inject: killProxy},
	{Name: "freeze-proxy", modes: anywhere, inject: freezeProxy},
	{Name: "reload-proxy", modes: anywhere, inject: reloadProxies},

	{Name: "cut-proxy-service", modes: anywhere, inject: onLinks(proxyToService, cut)},
	{Name: "delay-proxy-service", modes: anywhere, inject: onLinks(proxyToService, delay)},
	{Name: "lossy-proxy-service", modes: anywhere, inject: onLinks(proxyToService, lossy)},
	{Name: "cut-service-redis", modes: anywhere, inject: onLinks(serviceToRedis, cut)},
	{Name: "delay-service-redis", modes: anywhere, inject: onLinks(serviceToRedis, delay)},
	{Name: "lossy-service-redis", modes: anywhere, inject: onLinks(serviceToRedis, lossy)},
	{Name: "cut-redis-redis", modes: replicated, inject: onLinks(redisToRedis, cut)},
	{Name: "delay-redis-redis", modes: replicated, inject: onLinks(redisToRedis, delay)},
	{Name: "lossy-redis-redis", modes: replicated, inject: onLinks(redisToRedis, lossy)},

	{Name: "kill-redis", modes: single, inject: killNode(somePrimary)},
	{Name: "freeze-redis", modes: single, inject: freezeNode(somePrimary)},
	{Name: "kill-redis-replica", modes: replicated, inject: killNode(someReplica)},
	{Name: "freeze-redis-replica", modes: replicated, inject: freezeNode(someReplica)},
	{Name: "kill-sentinel", modes: sentinel, inject: killNode(someSentinel)},
	{Name: "freeze-sentinel", modes: sentinel, inject: freezeNode(someSentinel)},

	{Name: "kill-primary", modes: replicated, inject: killPrimary},
	{Name: "freeze-primary", modes: replicated, inject: freezePrimary},
	{Name: "manual-failover", modes: replicated, inject: manualFailover},
	{Name: "depose-primary", modes: replicated, inject: deposePrimary},
	{Name: "split-brain", modes: replicated, inject: splitBrain},

	{Name: "migrate-slot", modes: cluster, inject: migrateSlot},
	{Name: "flush-scripts", modes: anywhere, inject: flushScripts},
	{Name: "trim-log", modes: anywhere, inject: onLogs("XTRIM", "MAXLEN", 0)},
	{Name: "expire-log", modes: anywhere, inject: onLogs("PEXPIRE", 1)},
	{Name: "delete-log", modes: anywhere, inject: onLogs("DEL")},
	{Name: "fill-redis", modes: anywhere, inject: fillRedis},
	{Name: "older-snapshot", modes: single, inject: olderSnapshot},
}
