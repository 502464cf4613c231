// Package storetest gives a test a real Redis of its own, and the means to look
// into it, damage it and delay it.
//
// STORETEST_PROGRAM names the server to run, in place of redis-server, and
// STORETEST_MODE the topology that Deploy gives.
package storetest

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

// Redis is a lone server or a group, and a client that goes past the store.
type Redis struct {
	redis.UniversalClient
	Server *stack.Redis      // nil for a group
	Group  *redisgroup.Group // nil for a lone server
}

// Start runs a lone server, with further settings, until the test ends.
func Start(tb testing.TB, args ...string) *Redis {
	tb.Helper()
	server, err := stack.StartRedis(tb.Context(), stack.RedisOptions{Program: program(), Args: args})
	require.NoError(tb, err)
	tb.Cleanup(server.Kill)
	client := redis.NewClient(&redis.Options{Addr: server.Addr})
	tb.Cleanup(func() { _ = client.Close() })
	return &Redis{UniversalClient: client, Server: server}
}

// StartCluster runs a Cluster of one node.
func StartCluster(tb testing.TB) *Redis {
	tb.Helper()
	return StartGroup(tb, redisgroup.Options{Mode: redisgroup.Cluster, Primaries: 1})
}

// StoreOptions are those of a store on this Redis, in Namespace.
func (r *Redis) StoreOptions() store.Options {
	if r.Group != nil {
		return groupOptions(r.Group)
	}
	return store.Options{URL: r.Server.URL(), Namespace: Namespace}
}

// Open returns a store on this Redis, as one more replica would have.
func (r *Redis) Open(tb testing.TB) *store.Store {
	tb.Helper()
	return Open(tb, r.StoreOptions())
}

// Open returns a store that lasts until the test ends.
func Open(tb testing.TB, options store.Options) *store.Store {
	tb.Helper()
	s, err := store.Open(tb.Context(), options, slog.New(slog.DiscardHandler))
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = s.Close() })
	return s
}

// OpenCache returns a cache that lasts until the test ends.
func OpenCache(tb testing.TB, options store.Options) *store.Cache {
	tb.Helper()
	cache, err := store.OpenCache(options)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = cache.Close() })
	return cache
}

// Must runs a command that has to succeed.
func (r *Redis) Must(tb testing.TB, command ...any) any {
	tb.Helper()
	reply, err := r.Do(tb.Context(), command...).Result()
	require.NoError(tb, err)
	return reply
}

// MustOnAll runs a command on each data node that is up.
func (r *Redis) MustOnAll(tb testing.TB, command ...any) {
	tb.Helper()
	for _, node := range r.nodes() {
		require.NoError(tb, node.Do(tb.Context(), command...).Err())
	}
}

// KeysLike returns the keys that match a pattern, from all primaries.
func (r *Redis) KeysLike(tb testing.TB, pattern string) (keys []string) {
	tb.Helper()
	for _, primary := range r.primaries(tb) {
		found, err := primary.Keys(tb.Context(), pattern).Result()
		require.NoError(tb, err)
		keys = append(keys, found...)
	}
	return keys
}

// Contents returns, in readable form, what the keys of some kinds hold. With no
// kind it returns all keys but the fences, which reads write too.
func (r *Redis) Contents(tb testing.TB, kinds ...string) map[string]any {
	tb.Helper()
	if len(kinds) == 0 {
		kinds = []string{"*"}
	}
	contents := map[string]any{}
	for _, kind := range kinds {
		for _, key := range r.KeysLike(tb, Namespace+":"+kind+":*") {
			if strings.HasPrefix(key, Namespace+":fence:") {
				continue
			}
			value, err := r.read(tb.Context(), key)
			require.NoError(tb, err)
			contents[key] = value
		}
	}
	return contents
}

func (r *Redis) read(ctx context.Context, key string) (any, error) {
	switch r.Type(ctx, key).Val() {
	case "hash":
		return r.HGetAll(ctx, key).Result()
	case "zset":
		return r.ZRangeWithScores(ctx, key, 0, -1).Result()
	case "list":
		return r.LRange(ctx, key, 0, -1).Result()
	case "stream":
		return r.XRange(ctx, key, "-", "+").Result()
	case "none": // a lock that has just been released
		return "", nil
	default:
		return r.Get(ctx, key).Result()
	}
}

// Calls returns how often a lone server has run a command, named in lower case.
func (r *Redis) Calls(tb testing.TB, command string) int {
	tb.Helper()
	stats := r.InfoMap(tb.Context(), "commandstats")
	require.NoError(tb, stats.Err())
	text, _, _ := strings.Cut(strings.TrimPrefix(stats.Item("Commandstats", "cmdstat_"+command), "calls="), ",")
	calls, _ := strconv.Atoi(text) // there is no line for a command that never ran
	return calls
}

func (r *Redis) nodes() (nodes []redis.UniversalClient) {
	if r.Group == nil {
		return []redis.UniversalClient{r.UniversalClient}
	}
	for _, node := range r.Group.Nodes {
		if node.Up() {
			nodes = append(nodes, node.Client)
		}
	}
	return nodes
}

func (r *Redis) primaries(tb testing.TB) []redis.UniversalClient {
	tb.Helper()
	if r.Group == nil {
		return r.nodes()
	}
	return slices.DeleteFunc(r.nodes(), func(node redis.UniversalClient) bool {
		role, err := node.Do(tb.Context(), "ROLE").Slice()
		require.NoError(tb, err)
		return role[0] != "master"
	})
}
