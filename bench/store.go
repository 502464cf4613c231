package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/internal/stack"
)

const redisProgram = "redis-server-7.0"

// A store is a fresh Redis server and a client of it.
type store struct {
	*redis.Client
	server *stack.Redis
}

func (l *lab) startStore(ctx context.Context) (store, error) {
	server, err := stack.StartRedis(ctx, stack.RedisOptions{Program: redisProgram})
	if err != nil {
		return store{}, err
	}
	l.onClose(server.Stop)
	client := redis.NewClient(&redis.Options{Addr: server.Addr})
	l.onClose(func() { _ = client.Close() })
	return store{Client: client, server: server}, nil
}

// write sends the commands that queue adds for each i below n.
func (s store) write(ctx context.Context, n int, queue func(pipe redis.Pipeliner, i int) error) error {
	const batch = 500
	pipe := s.Pipeline()
	for i := range n {
		if err := queue(pipe, i); err != nil {
			return err
		}
		if pipe.Len() >= batch || i == n-1 {
			if _, err := pipe.Exec(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// keys returns the keys of one type that match a pattern. It is an error if none do.
func (s store) keys(ctx context.Context, pattern, keyType string) ([]string, error) {
	found := map[string]bool{} // SCAN may repeat a key
	scan := s.ScanType(ctx, 0, pattern, 1000, keyType).Iterator()
	for key := range scan.Vals(ctx) {
		found[key] = true
	}
	if err := scan.Err(); err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no %s matches %s", keyType, pattern)
	}
	return slices.Collect(maps.Keys(found)), nil
}

// timesCalled returns how often a server has run a command.
func timesCalled(ctx context.Context, server *redis.Client, command string) (calls int, err error) {
	info := server.InfoMap(ctx, "commandstats")
	if stat := info.Item("Commandstats", "cmdstat_"+command); stat != "" {
		_, err = fmt.Sscanf(stat, "calls=%d", &calls)
	}
	return calls, errors.Join(info.Err(), err)
}

// usedMemory returns used_memory once it has stopped falling. For a moment after
// writes, Redis still holds a table that it has outgrown.
func (s store) usedMemory(ctx context.Context) (float64, error) {
	var last float64
	for {
		info := s.InfoMap(ctx, "memory")
		if err := info.Err(); err != nil {
			return 0, err
		}
		used, err := strconv.ParseFloat(info.Item("Memory", "used_memory"), 64)
		if err != nil || last > 0 && used >= last {
			return used, err
		}
		last = used
		time.Sleep(time.Second)
	}
}
