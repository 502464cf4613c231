// Package fresh shares work among concurrent callers, as singleflight does, but never
// gives a caller the result of a run that began before it asked.
package fresh

import (
	"context"
	"sync"
)

// Work runs a function for those who ask, one run at a time.
type Work[T any] struct {
	do func(context.Context) (T, error)

	mu      sync.Mutex
	next    *run[T] // not begun, so it may still be joined
	running bool
}

type run[T any] struct {
	done   chan struct{}
	result T
	err    error
}

// New takes a function that bounds its own time, as no caller can cancel it.
func New[T any](do func(context.Context) (T, error)) *Work[T] { return &Work[T]{do: do} }

// Do returns the result of a run that begins after it is called.
func (w *Work[T]) Do(ctx context.Context) (result T, err error) {
	w.mu.Lock()
	if w.next == nil {
		w.next = &run[T]{done: make(chan struct{})}
	}
	r := w.next
	if !w.running {
		w.running = true
		go w.runWhileWanted(context.WithoutCancel(ctx))
	}
	w.mu.Unlock()

	select {
	case <-r.done:
		return r.result, r.err
	case <-ctx.Done():
		return result, ctx.Err()
	}
}

func (w *Work[T]) runWhileWanted(ctx context.Context) {
	for r := w.begin(); r != nil; r = w.begin() {
		r.result, r.err = w.do(ctx)
		close(r.done)
	}
}

func (w *Work[T]) begin() *run[T] {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := w.next
	w.next, w.running = nil, r != nil
	return r
}
