package cli

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
	"github.com/tokengate/tokengate/internal/tap"
)

func TestDoctorFindsFaultsInRedis(t *testing.T) {
	p := newPatient(t)
	while := func(setting, value, healthy, codes string) {
		t.Helper()
		p.tell("config", "set", setting, value)
		p.finds(codes, "")
		p.tell("config", "set", setting, healthy)
	}
	while("maxmemory-policy", "volatile-lru", "noeviction", "redis_eviction_policy")
	while("maxmemory", "0", "100mb", "redis_memory_unlimited")
	while("maxmemory", "1", "100mb", "redis_memory_full")
	while("appendfsync", "everysec", "always", "redis_lazy_fsync")
	p.finds("redis_version", "--redis", "redis://"+passOffAsVersion6(t, p.redis.Addr))
	p.finds("redis_unreachable", "--redis", "redis://"+site.FreeAddr(t))
	p.finds("redis_unreachable", "--cache-redis", "redis://"+site.FreeAddr(t))

	p.tell("acl", "setuser", "blind", "on", ">eyes", "~*", "+@all", "-info")
	p.with("TOKENGATE_REDIS_PASSWORD=eyes").finds("redis_hidden", "--redis", "redis://blind@"+p.redis.Addr)
	assert.Contains(t, p.with("TOKENGATE_REDIS_PASSWORD=other").finds("redis_unreachable", "--redis", "redis://blind@"+p.redis.Addr), "TOKENGATE_REDIS_PASSWORD")

	p.tell("config", "set", "appendonly", "no")
	p.tell("setrange", "ballast", 20<<20, "x")
	used, err := strconv.Atoi(p.direct.InfoMap(t.Context()).Item("Memory", "used_memory"))
	require.NoError(t, err)
	while("maxmemory", strconv.Itoa(used*10/9), "100mb", "redis_memory_high redis_no_aof")

	p.tell("config", "set", "maxmemory-policy", "allkeys-lru", "maxmemory", "10mb")
	require.Eventually(t, func() bool { return p.direct.Exists(t.Context(), "ballast").Val() == 0 }, eventually, poll)
	p.tell("config", "set", "maxmemory-policy", "noeviction", "maxmemory", "100mb")
	p.finds("redis_evictions redis_no_aof", "")
	newPatient(t).finds("redis_evictions", "--cache-redis", p.redis.URL())

	require.NoError(t, os.Mkdir(filepath.Join(p.direct.ConfigGet(t.Context(), "dir").Val()["dir"], "dump.rdb"), 0o700))
	p.tell("bgsave")
	require.Eventually(t, func() bool {
		return strings.Contains(p.direct.Info(t.Context()).Val(), "rdb_last_bgsave_status:err")
	}, eventually, poll)
	p.finds("redis_save_failed redis_evictions redis_no_aof", "")
}

// passOffAsVersion6 returns a relay to Redis, as no older one is installed.
func passOffAsVersion6(t *testing.T, addr string) string {
	t.Helper()
	version := regexp.MustCompile(`redis_version:\d`)
	listener, err := tap.Listen(t.Context(), "127.0.0.1:0", func(client net.Conn) {
		_ = tap.Carry(t.Context(), client, addr, func(data []byte, _ bool) bool { // doctor would report a failure
			copy(data, version.ReplaceAll(data, []byte("redis_version:6")))
			return true
		})
	})
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func startGroup(t *testing.T, options redisgroup.Options) *redisgroup.Group {
	t.Helper()
	options.Persistent, options.Args = true, []string{"--maxmemory", "100mb"}
	group, err := redisgroup.Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(group.Stop)
	return group
}

func TestDoctorWeighsReplicasAgainstAcks(t *testing.T) {
	p := newPatient(t)
	group := startGroup(t, redisgroup.Options{Replicas: 3})
	u := p.with("TOKENGATE_REDIS=" + group.Access.URL)
	u.finds("", "--redis-acks 2")
	u.finds("redis_acks_off", "--redis-acks 0")
	assert.Contains(t, u.finds("redis_acks_low", "--redis-acks 1"), "Set --redis-acks 2")
	u.finds("redis_no_spare_replica", "--redis-acks 3")
	u.finds("redis_replicas_missing", "--redis-acks 4")
	assert.Contains(t, u.finds("redis_unreachable", "--redis", "redis://"+group.Nodes[1].Addr), "at the primary")

	group.Nodes[3].Kill()
	require.Eventually(t, func() bool {
		replication, _ := group.Nodes[0].Replication(t.Context())
		return replication["connected_slaves"] == "2"
	}, eventually, poll)
	assert.Contains(t, u.finds("redis_acks_off", ""), "deposed primary")
	u.finds("", "--redis-acks 1")
}

func TestDoctorKnowsSentinelAndCluster(t *testing.T) {
	p := newPatient(t)
	sentinel := startGroup(t, redisgroup.Options{Mode: redisgroup.Sentinel, Replicas: 2})
	p.finds("", "--redis-mode sentinel --redis", sentinel.Access.URL)
	assert.Contains(t, p.finds("redis_mode", "--redis", "redis://"+sentinel.Sentinels[0].Addr), "--redis-mode sentinel")

	cluster := startGroup(t, redisgroup.Options{Mode: redisgroup.Cluster})
	p.finds(strings.Repeat("redis_replicas_missing redis_lazy_fsync ", 3), "--redis-mode cluster --redis", cluster.Access.URL)
	assert.Contains(t, p.finds("redis_mode", "--redis", "redis://"+cluster.Nodes[0].Addr), "--redis-mode cluster")
}
