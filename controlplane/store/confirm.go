package store

import (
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
	wanted   int64
	spare    uint64
	commands []redis.Cmder // the last is a WAIT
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
	// A slot that is being moved takes no new key, so the fence keeps away from the data.
	tag, spare := first.tag, n.spare.Load()
	if spares := c.layout.Load().spares[n.addr]; len(spares) > 0 {
		tag = spares[spare%uint64(len(spares))]
	} else if first.asking {
		pipe.Do(ctx, "asking")
	}
	from, wanted := pipe.Len(), max(needed, n.prompt.Load())
	pipe.Eval(ctx, fenceScript, []string{c.keys.fence(tag)})
	if wanted > needed {
		pipe.Do(ctx, "wait", wanted, promptWait.Milliseconds())
	}
	pipe.Do(ctx, "wait", needed, neededWait.Milliseconds())
	return &confirmation{wanted, spare, pipe.Cmds()[from:]}
}

func (c *connection) confirmed(ctx context.Context, n *node, asked *confirmation) error {
	for _, command := range asked.commands {
		if err := command.Err(); isRedirect(err) {
			n.spare.CompareAndSwap(asked.spare, asked.spare+1)
			return errMoving
		} else if err != nil {
			return fmt.Errorf("confirm the call: %w", err)
		}
	}
	got, _ := asked.commands[len(asked.commands)-1].(*redis.Cmd).Int64()
	if got >= asked.wanted && !c.layout.Load().failingOver {
		return nil
	}
	if got < c.needed(n) {
		n.unconfirmed.Store(true)
	}

	// A replica has gone missing. Fewer will do, unless it has left to take over.
	l, err := c.surveys.Do(ctx)
	switch needed := c.needed(n); {
	case got < needed:
		return fmt.Errorf("%w: %d of the %d that --redis-acks asks for, at %s", ErrUnconfirmed, got, needed, n.addr)
	case err != nil || l.unsure:
		return fmt.Errorf("%w: one of %s's is missing, and too few servers answer to rule out a failover", ErrUnconfirmed, n.addr)
	case l.failingOver || !slices.Contains(l.primaries(), n.addr):
		return fmt.Errorf("%w: %s is being replaced", ErrUnconfirmed, n.addr)
	}
	n.prompt.Store(got)
	return nil
}
