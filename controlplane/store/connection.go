package store

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/semaphore"
)

// connection is the way to one deployment of Redis, and the names of the keys there.
type connection struct {
	*topology
	keys Namespace
	// durable is set for data that must not go back. Its calls may be sent twice.
	durable bool
	guard   guard

	reads, writes batcher
	alone         *semaphore.Weighted // for calls that share no round trip
}

// maxAlone leaves connections for the batchers and the change log in a burst of revocations.
const maxAlone = 12

func newConnection(t *topology, keys Namespace, durable bool) *connection {
	c := &connection{topology: t, keys: keys, durable: durable, alone: semaphore.NewWeighted(maxAlone)}
	c.reads.roundTrip, c.writes.roundTrip = c.send, c.send
	return c
}

// connect dials nothing before it returns.
func connect(options Options, durable bool) (*connection, error) {
	d, err := options.deployment()
	if err != nil {
		return nil, fmt.Errorf("read the Redis settings: %w", err)
	}
	return newConnection(newTopology(d, options.Acks), options.Namespace, durable), nil
}

// commands returns a place to gather commands for read or exec. It cannot send them itself.
func commands() redis.Pipeliner { return unconnected.Pipeline() }

var unconnected = func() *redis.Client {
	client := redis.NewClient(new(redis.Options))
	_ = client.Close()
	return client
}()

// read is for commands that are quick and frequent. It leaves the error for a missing key,
// or one of the wrong type, in that key's reply, so that the rest do not share its fate.
func (c *connection) read(ctx context.Context, pipe redis.Pipeliner) error {
	return c.dispatchAll(ctx, c.reads.send, ordersOf(pipe), isAnswer)
}

// exec is for commands that may take a millisecond, or are rare. It fails if any does.
func (c *connection) exec(ctx context.Context, pipe redis.Pipeliner) error {
	return c.dispatchAll(ctx, c.sendAlone, ordersOf(pipe), succeeded)
}

// run is exec for one script.
func (c *connection) run(ctx context.Context, script *redis.Script, call scriptCall) *redis.Cmd {
	pipe := commands()
	reply := script.EvalSha(ctx, pipe, call.keys, call.args...)
	if err := c.exec(ctx, pipe); err != nil {
		reply.SetErr(err)
	}
	return reply
}

// runBatched is for scripts that are quick and frequent. It fails if any call does.
func (c *connection) runBatched(ctx context.Context, script *redis.Script, calls ...scriptCall) ([]*redis.Cmd, error) {
	replies, err := c.runEach(ctx, script, calls)
	for _, reply := range replies {
		if err := reply.Err(); err != nil {
			return nil, err
		}
	}
	return replies, err
}

// runEach is runBatched, but leaves a call's own error in its reply.
func (c *connection) runEach(ctx context.Context, script *redis.Script, calls []scriptCall) ([]*redis.Cmd, error) {
	pipe := commands()
	replies := make([]*redis.Cmd, len(calls))
	for i, call := range calls {
		replies[i] = script.EvalSha(ctx, pipe, call.keys, call.args...)
	}
	if err := c.dispatch(ctx, c.writes.send, ordersOf(pipe)); err != nil {
		return nil, err
	}
	return replies, nil
}

func (c *connection) dispatchAll(ctx context.Context, way sender, orders []order, acceptable func(error) bool) error {
	if err := c.dispatch(ctx, way, orders); err != nil {
		return err
	}
	for _, o := range orders {
		if !acceptable(o.Err()) {
			return o.Err()
		}
	}
	return nil
}

func succeeded(err error) bool { return err == nil }
