package store

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// stepTimeout bounds one call, so that a long job still fails soon on a silent Redis.
	stepTimeout = 3 * time.Second
	// The first few tries of a call follow at once, and the rest after a pause.
	promptTries = 3
	retryPause  = 20 * time.Millisecond
)

var (
	errMoving = errors.New("a Cluster slot is being moved")
	errNewEra = errors.New("the primary restarted or changed during the call")
)

// order is a command on its way to Redis.
type order struct {
	redis.Cmder
	tag string

	// What an earlier try has taught.
	redirect string // an address
	asking   bool   // that node is still taking the slot in
	script   string // a source that Redis lacks
}

// ordersOf takes commands whose first key is their first argument, or a script's.
func ordersOf(pipe redis.Pipeliner) []order {
	orders := make([]order, pipe.Len())
	for i, command := range pipe.Cmds() {
		args := command.Args()
		key := args[1]
		if args[0] == "evalsha" {
			key = args[3]
		}
		orders[i] = order{Cmder: command, tag: tagOf(key.(string))}
	}
	return orders
}

// sender gets orders onto a round trip, or fails.
type sender func(context.Context, []order) error

// dispatch runs commands, after it was called. Each has its own error, and none may be
// read if dispatch returns one.
func (c *connection) dispatch(ctx context.Context, way sender, orders []order) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	mayRepeat := c.durable
	for try := 1; len(orders) > 0; try++ {
		if err := c.try(ctx, way, orders); err != nil {
			return err
		}
		var failed bool
		if orders, failed = c.unfinished(orders, mayRepeat); failed {
			// They may have run. Every script may run twice, with other calls in between.
			mayRepeat = false
			_, _ = c.surveys.Do(ctx)
		}
		if try >= promptTries && len(orders) > 0 {
			time.Sleep(retryPause)
		}
		if ctx.Err() != nil {
			break // their errors say more than the context's
		}
	}
	return nil
}

func (c *connection) try(ctx context.Context, way sender, orders []order) error {
	if _, err := c.known(ctx); err != nil {
		return err
	}
	era, err := c.trustedEra(ctx)
	if err != nil {
		return err
	}
	if err := way(ctx, orders); err != nil {
		return err
	}
	if c.durable && c.era.Load() != era {
		void(orders, errNewEra)
	}
	return nil
}

// unfinished returns the orders to try again, and whether any is there because its node failed.
func (c *connection) unfinished(orders []order, mayRepeat bool) (again []order, failed bool) {
	for _, o := range orders {
		switch err := o.Err(); {
		case isAnswer(err):
			continue
		case redis.HasErrorPrefix(err, "NOSCRIPT"):
			o.script = scriptSources[o.Args()[1].(string)]
		case isRedirect(err) && c.mode == Cluster:
			c.moves[o.tag].Add(1)
			moved, _ := redis.IsMovedError(err)
			asked, asking := redis.IsAskError(err)
			o.redirect, o.asking = reachedFrom(c.addressFor(&o), cmp.Or(moved, asked)), asking
		case redis.IsTryAgainError(err), errors.Is(err, errMoving), errors.Is(err, errNewEra):
			o.redirect, o.asking = "", false
		case mayRepeat && isNodeFailure(err):
			o.redirect, o.asking, failed = "", false, true
		default:
			continue
		}
		again = append(again, o)
	}
	return again, failed
}

func (c *connection) addressFor(o *order) string {
	return cmp.Or(o.redirect, c.layout.Load().owners[o.tag])
}

func (c *connection) sendAlone(ctx context.Context, orders []order) error {
	if err := c.alone.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.alone.Release(1)
	c.send(ctx, orders)
	return nil
}

// send makes one round trip to each node that the orders are for.
func (c *connection) send(ctx context.Context, orders []order) {
	if c.mode != Cluster {
		c.sendTo(ctx, c.node(c.addressFor(&orders[0])), orders)
		return
	}
	byNode := map[string][]order{}
	for _, o := range orders {
		addr := c.addressFor(&o)
		byNode[addr] = append(byNode[addr], o)
	}
	var trips sync.WaitGroup
	for addr, orders := range byNode {
		trips.Go(func() { c.sendTo(ctx, c.node(addr), orders) })
	}
	trips.Wait()
}

func (c *connection) sendTo(ctx context.Context, n *node, orders []order) {
	pipe := n.Pipeline()
	var loaded string
	for _, o := range orders {
		if o.script != "" && o.script != loaded {
			loaded = o.script
			pipe.ScriptLoad(ctx, o.script)
		}
		if o.asking {
			pipe.Do(ctx, "asking")
		}
		o.SetErr(nil)
		_ = pipe.Process(ctx, o.Cmder) // it only queues
	}
	asked := c.askToConfirm(ctx, pipe, n, &orders[0])
	_, _ = pipe.Exec(ctx) // go-redis gives a failure of the whole to every command
	if asked != nil {
		if err := c.confirmed(ctx, n, orders, asked); err != nil {
			void(orders, err)
		}
	}
}

// void replaces the answers that cannot be trusted.
func void(orders []order, why error) {
	for _, o := range orders {
		if isAnswer(o.Err()) {
			o.SetErr(why)
		}
	}
}

// isAnswer reports whether a command's outcome tells of its key.
func isAnswer(err error) bool { return err == nil || errors.Is(err, redis.Nil) || isWrongType(err) }

func isWrongType(err error) bool { return redis.HasErrorPrefix(err, "WRONGTYPE") }

func isRedirect(err error) bool {
	return err != nil && (strings.HasPrefix(err.Error(), "MOVED ") || strings.HasPrefix(err.Error(), "ASK "))
}

// isNodeFailure reports whether another connection, or another primary, might do better.
func isNodeFailure(err error) bool {
	if _, refused := errors.AsType[redis.Error](err); refused {
		return redis.IsReadOnlyError(err) || redis.IsClusterDownError(err) || redis.HasErrorPrefix(err, "UNBLOCKED")
	}
	return !errors.Is(err, ErrUnconfirmed)
}
