package store

import (
	"context"
	"errors"
	"sync"
	"time"
)

// batcher lets concurrent callers share round trips, which cost both sides more
// than the commands do. A caller that finds a lane free goes at once, alone.
type batcher struct {
	roundTrip func(context.Context, []order)

	mu      sync.Mutex
	busy    int // lanes
	waiting []*batchCall
}

const (
	// lanes keeps Redis at work while the last answers are being read.
	lanes = 2
	// maxBatch keeps one round trip within a few milliseconds of Redis's time.
	maxBatch = 64
	// maxWaiting is about what Redis can work off in a second.
	maxWaiting = 16384
)

var errQueueFull = errors.New("too many calls are waiting for Redis")

type batchCall struct {
	orders   []order
	deadline time.Time
	done     chan struct{}
}

// send takes a context with a deadline. The orders may not be read if it fails.
func (b *batcher) send(ctx context.Context, orders []order) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	call, err := b.enter(ctx, orders)
	switch {
	case err != nil:
		return err
	case call == nil:
		b.roundTrip(ctx, orders)
		if calls := b.next(); calls != nil {
			go b.drain(context.WithoutCancel(ctx), calls)
		}
		return nil
	}

	timeout := time.NewTimer(time.Until(call.deadline))
	defer timeout.Stop()
	select {
	case <-call.done:
		return nil
	case <-timeout.C:
		return context.DeadlineExceeded
	}
}

// enter takes a lane, or else returns a place in the queue.
func (b *batcher) enter(ctx context.Context, orders []order) (*batchCall, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.busy < lanes:
		b.busy++
		return nil, nil
	case len(b.waiting) >= maxWaiting:
		return nil, errQueueFull
	}
	deadline, _ := ctx.Deadline()
	call := &batchCall{orders, deadline, make(chan struct{})}
	b.waiting = append(b.waiting, call)
	return call, nil
}

// next returns a lane's next batch, or frees the lane. Calls that have timed out
// are dropped: a refresh that ran long after its 503 would look like a theft.
func (b *batcher) next() []*batchCall {
	b.mu.Lock()
	defer b.mu.Unlock()
	var calls []*batchCall
	for now, size := time.Now(), 0; len(b.waiting) > 0 && size < maxBatch; b.waiting = b.waiting[1:] {
		if call := b.waiting[0]; now.Before(call.deadline) {
			calls, size = append(calls, call), size+len(call.orders)
		}
		b.waiting[0] = nil
	}
	if calls == nil {
		b.busy--
	}
	return calls
}

func (b *batcher) drain(ctx context.Context, calls []*batchCall) {
	var orders []order
	for ; calls != nil; calls = b.next() {
		var deadline time.Time
		orders = orders[:0]
		for _, call := range calls {
			orders = append(orders, call.orders...)
			if call.deadline.After(deadline) {
				deadline = call.deadline
			}
		}
		ctx, cancel := context.WithDeadline(ctx, deadline)
		b.roundTrip(ctx, orders)
		cancel()
		for _, call := range calls {
			close(call.done)
		}
	}
}
