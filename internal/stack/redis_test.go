package stack

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRedisTakesItsPasswordOffTheCommandLine(t *testing.T) {
	const password = "open \"sesame\"\né"
	server, err := StartRedis(t.Context(), RedisOptions{Password: password, Args: []string{"--maxmemory", "8mb"}})
	require.NoError(t, err)
	defer server.Stop()
	assert.NotContains(t, server.cmd.String()+server.URL(), "sesame")

	stranger := redis.NewClient(&redis.Options{Addr: server.Addr})
	defer stranger.Close()
	require.ErrorContains(t, stranger.Ping(t.Context()).Err(), "NOAUTH")

	client := redis.NewClient(&redis.Options{Addr: server.Addr, Password: password})
	defer client.Close()
	config, err := client.ConfigGet(t.Context(), "*").Result()
	require.NoError(t, err)
	assert.Subset(t, config, map[string]string{"maxmemory": "8388608", "save": "", "appendonly": "no", "bind": "127.0.0.1"})
}

func TestRedisRestartsOnItsAddress(t *testing.T) {
	first, err := StartRedis(t.Context(), RedisOptions{})
	require.NoError(t, err)
	first.Kill()

	second, err := StartRedis(t.Context(), RedisOptions{Addr: first.Addr})
	require.NoError(t, err)
	second.Stop()
	assert.Equal(t, "redis://"+first.Addr, second.URL())
	assert.NoError(t, second.Err())
}
