package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// Every round trip to a primary with replicas ends with a write, the fence, and a WAIT
// for it on the same connection. That keeps a write through a failover. It also shows
// that a read came from a primary which had not been deposed, and saw nothing that a
// failover could take back. Without a write of its own, WAIT would confirm nothing.

// ErrUnconfirmed means that a primary answered, but too few of its replicas did.
var ErrUnconfirmed = errors.New("too few Redis replicas confirmed the call")

const (
	// A replica that has been keeping up gets promptWait before it is done without.
	promptWait = 100 * time.Millisecond
	// neededWait leaves a filter time to hear of the failure.
	neededWait = 400 * time.Millisecond

	fenceScript = runsWhenFull + "return redis.call('SET', KEYS[1], '', 'PX', '60000')"
)

// needed is the fewest of a node's replicas that may confirm a call.
func (t *topology) needed(n *node) int64 {
	switch {
	case t.acks != nil:
		return int64(*t.acks)
	case t.mode == Single:
		return min(n.attached.Load(), 1)
	}
	return 1
}

// confirmation is the end of one round trip.
type confirmation struct {
	wanted      int64
	spare       uint64
	fence, wait *redis.Cmd
}

// askToConfirm ends a pipeline. It returns nil if there is nobody to ask.
//
// It asks for all the replicas that have been keeping up, since any may be promoted. While
// one is, the others go on confirming the old primary's writes for a second or so.
func (c *connection) askToConfirm(ctx context.Context, pipe redis.Pipeliner, n *node, first *order) *confirmation {
	needed := c.needed(n)
	if needed == 0 {
		return nil
	}
	if prompt := n.prompt.Load(); prompt > needed {
		return c.fence(ctx, pipe, n, first, prompt, promptWait)
	}
	return c.fence(ctx, pipe, n, first, needed, neededWait)
}

// fence must come last: under TLS, Valkey can leave what follows a WAIT unread.
func (c *connection) fence(ctx context.Context, pipe redis.Pipeliner, n *node, first *order, wanted int64, patience time.Duration) *confirmation {
	// A slot that is being moved takes no new key, so the fence keeps away from the data.
	tag, spare := first.tag, n.spare.Load()
	if spares := c.layout.Load().spares[n.addr]; len(spares) > 0 {
		tag = spares[spare%uint64(len(spares))]
	} else if first.asking {
		pipe.Do(ctx, "asking")
	}
	fence := pipe.Eval(ctx, fenceScript, []string{c.keys.fence(tag)})
	return &confirmation{wanted, spare, fence, pipe.Do(ctx, "wait", wanted, patience.Milliseconds())}
}

// count returns how many replicas have confirmed.
func (asked *confirmation) count(n *node) (int64, error) {
	switch err := cmp.Or(asked.fence.Err(), asked.wait.Err()); {
	case isRedirect(err):
		n.spare.CompareAndSwap(asked.spare, asked.spare+1)
		return 0, errMoving
	case err != nil:
		return 0, fmt.Errorf("confirm the call: %w", err)
	}
	return asked.wait.Int64()
}

func (c *connection) confirmed(ctx context.Context, n *node, orders []order, asked *confirmation) error {
	got, err := asked.count(n)
	if needed := c.needed(n); err == nil && got < needed && needed < asked.wanted {
		// Those that are needed get longer. A later write vouches for the earlier ones.
		pipe := n.Pipeline()
		again := c.fence(ctx, pipe, n, &orders[0], needed, neededWait)
		_, _ = pipe.Exec(ctx)
		got, err = again.count(n)
	}
	// A read is safe while any replica confirms it, but a write is lost if the missing one is promoted.
	isScript := func(o order) bool { return o.Name() == "evalsha" }
	inDoubt := c.layout.Load().failingOver || c.mode == Sentinel && got < n.lately() && slices.ContainsFunc(orders, isScript)
	if err != nil || got >= asked.wanted && !inDoubt {
		return err
	}
	return c.settleFor(ctx, n, got)
}

// settleFor does without a missing replica, unless it is needed or has left to take over.
func (c *connection) settleFor(ctx context.Context, n *node, got int64) error {
	if got < c.needed(n) {
		n.unconfirmed.Store(true)
	}
	l, err := c.surveys.Do(ctx)
	switch needed := c.needed(n); {
	case got < needed:
		return fmt.Errorf("%w: %d of the %d that --redis-acks asks for, at %s", ErrUnconfirmed, got, needed, n.addr)
	case err != nil || l.unsure:
		return fmt.Errorf("%w: one of %s's is missing, and too few servers answer to rule out a failover", ErrUnconfirmed, n.addr)
	case l.failingOver || !slices.Contains(l.primaries(), n.addr):
		return fmt.Errorf("%w: %s is being replaced", ErrUnconfirmed, n.addr)
	}
	n.expect(got)
	return nil
}
