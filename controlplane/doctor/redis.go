package doctor

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tokengate/tokengate/controlplane/settings"
	"github.com/tokengate/tokengate/controlplane/store"
)

const (
	redisTimeout = 5 * time.Second
	memoryAlarm  = 0.8 // of the limit
)

var (
	redisUnreachable = kind{code: "redis_unreachable", severity: Error}
	redisMode        = kind{code: "redis_mode", severity: Error}
	redisHidden      = kind{"redis_hidden", Warning, "Grant the user +info. Failing that, set --redis-acks, and make sure that maxmemory-policy is noeviction."}
	redisVersion     = kind{"redis_version", Error, "Upgrade to Redis 7.0 or later, or to Valkey."}
	redisEvicts      = kind{"redis_eviction_policy", Error, "Run `CONFIG SET maxmemory-policy noeviction`, and put the same in redis.conf or the parameter group."}
	redisEvicted     = kind{"redis_evictions", Warning, "Raise maxmemory. Then `CONFIG RESETSTAT` clears the count."}
	redisNoLimit     = kind{"redis_memory_unlimited", Warning, "Set maxmemory, to about three quarters of the memory that Redis may have."}
	redisNearlyFull  = kind{"redis_memory_high", Warning, moreMemory}
	redisFull        = kind{"redis_memory_full", Error, moreMemory}
	redisNoLog       = kind{"redis_no_aof", Warning, "Set `appendonly yes`, and `appendfsync always` if it has no replica."}
	redisSyncsLazily = kind{"redis_lazy_fsync", Warning, "Set `appendfsync always`, or add replicas."}
	redisCannotSave  = kind{"redis_save_failed", Error, "Redis's log has the cause, such as a full disk or a folder that it may not write to."}
)

const moreMemory = "Raise maxmemory, or shorten the sessions. `tokengate sweep` shows what takes the room."

func examineStore(ctx context.Context, config *settings.Settings) []Check {
	return withRedis(ctx, "redis", &config.Store, func(ctx context.Context, c *Check, redis *store.Cache, nodes []store.NodeInfo) []Check {
		for _, node := range nodes {
			examineEviction(c, node)
			examineMemory(c, node, "logins and refreshes fail")
			examinePersistence(c, node)
			examineReplicas(c, node, &config.Store)
		}
		return examineKeyring(ctx, redis, config)
	})
}

func examineCache(ctx context.Context, config *settings.Settings) []Check {
	return withRedis(ctx, "cache-redis", &config.SeparateCache, func(_ context.Context, c *Check, _ *store.Cache, nodes []store.NodeInfo) []Check {
		for _, node := range nodes {
			if evicted := node.Int("evicted_keys"); evicted > 0 {
				c.add(redisEvicted, "%s has evicted %d keys. An evicted rate limit starts again from full.", node.Addr, evicted)
			}
			if node.Items["maxmemory_policy"] == "noeviction" || node.Int("maxmemory") == 0 { // otherwise it is meant to be full
				examineMemory(c, node, "requests under a rate limit get 503")
			}
		}
		return nil
	})
}

// withRedis makes the checks that both kinds of Redis need, and hands on the primaries that pass.
func withRedis(ctx context.Context, name string, options *store.Options, more func(context.Context, *Check, *store.Cache, []store.NodeInfo) []Check) []Check {
	if options.URL == "" {
		return nil
	}
	redis, err := store.OpenCache(*options)
	if err != nil {
		return nil // a mistake in the settings
	}
	defer redis.Close()
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()

	c := Check{Name: name}
	nodes, err := redis.Examine(ctx)
	if err != nil {
		c.add(redisUnreachable.withFix(wayTo(name, err)), "Redis cannot be used: %v.", err)
		return []Check{c}
	}
	var seen []string
	var known []store.NodeInfo
	for _, node := range nodes {
		if mode := modeOf(node); mode != store.Single && cmp.Or(options.Mode, store.Single) == store.Single {
			c.add(redisMode.withFix(fmt.Sprintf("Set --%s-mode %s. docs/redis.md has the form of the URL.", name, mode)), "%s runs in %s mode.", node.Addr, mode)
			return []Check{c}
		}
		if len(node.Items) == 0 {
			c.add(redisHidden, "%s refuses INFO, which hides its eviction policy, memory, replicas and restarts.", node.Addr)
			continue
		}
		major, _, _ := strings.Cut(node.Items["redis_version"], ".")
		if number, err := strconv.Atoi(major); err == nil && number < 7 {
			c.add(redisVersion, "%s is version %s.", node.Addr, node.Items["redis_version"])
		}
		known, seen = append(known, node), append(seen, describe(node))
	}
	c.Summary = strings.Join(seen, "; ")
	others := more(ctx, &c, redis, known)
	return append([]Check{c}, others...)
}

func wayTo(name string, err error) string {
	switch text := err.Error(); {
	case strings.Contains(text, "NOAUTH"), strings.Contains(text, "WRONGPASS"), strings.Contains(text, "ERR AUTH"):
		return "Check " + settings.Variable(name+"-password") + ", and the user in --" + name + "."
	case strings.Contains(text, "is a replica"):
		return "Point --" + name + " at the primary."
	case strings.Contains(text, "tls:"):
		return "Check --" + name + "-ca-file and --" + name + "-cert-file, and that the certificate names the URL's host."
	}
	return "Start Redis, or correct --" + name + " and --" + name + "-mode. One that has TLS needs rediss://."
}

func modeOf(node store.NodeInfo) store.Mode {
	switch {
	case node.Items["sentinel_masters"] != "":
		return store.Sentinel
	case node.Int("cluster_enabled") == 1 && node.Int("cluster_size") != 1:
		return store.Cluster
	}
	return store.Single
}

func describe(node store.NodeInfo) string {
	program := "Redis " + node.Items["redis_version"]
	if version := node.Items["valkey_version"]; version != "" {
		program = "Valkey " + version
	}
	return fmt.Sprintf("%s at %s, %s used, replicas: %d", program, node.Addr, node.Items["used_memory_human"], onlineReplicas(node))
}

func examineEviction(c *Check, node store.NodeInfo) {
	switch policy := node.Items["maxmemory_policy"]; policy {
	case "noeviction":
	case "":
		c.add(redisHidden.withFix("Make sure that maxmemory-policy is noeviction."), "%s does not reveal its eviction policy.", node.Addr)
	default:
		c.add(redisEvicts, "%s has maxmemory-policy %s, which drops live sessions and revocations. `serve` does not start on it.", node.Addr, policy)
	}
	if evicted := node.Int("evicted_keys"); evicted > 0 {
		c.add(redisEvicted, "%s has evicted %d keys, which may have been sessions or revocations.", node.Addr, evicted)
	}
}

func examineMemory(c *Check, node store.NodeInfo, whenFull string) {
	used, limit := node.Int("used_memory")-node.Int("mem_not_counted_for_evict"), node.Int("maxmemory")
	switch share := float64(used) / float64(limit); {
	case limit == 0:
		c.add(redisNoLimit, "%s has no memory limit, so it grows until the kernel kills it.", node.Addr)
	case share >= 1:
		c.add(redisFull, "%s has reached its limit of %s, so %s.", node.Addr, node.Items["maxmemory_human"], whenFull)
	case share > memoryAlarm:
		c.add(redisNearlyFull, "%s uses %.0f%% of its %s. At the limit, %s.", node.Addr, 100*share, node.Items["maxmemory_human"], whenFull)
	}
}

func examinePersistence(c *Check, node store.NodeInfo) {
	for _, status := range []string{"rdb_last_bgsave_status", "aof_last_write_status", "aof_last_bgrewrite_status"} {
		if node.Items[status] == "err" {
			c.add(redisCannotSave, "%s cannot save (%s is err), and may be refusing writes.", node.Addr, status)
		}
	}
	switch fsync := node.Items["appendfsync"]; {
	case node.Items["aof_enabled"] == "0":
		c.add(redisNoLog, "%s keeps no append-only file, so a restart loses sessions, and may bring revoked ones back.", node.Addr)
	case fsync != "" && fsync != "always" && onlineReplicas(node) == 0:
		c.add(redisSyncsLazily, "%s has appendfsync %s and no replica, so a crash can undo its last revocations.", node.Addr, fsync)
	}
}
