// Package relay carries TCP connections on loopback, and harms them on request.
package relay

import (
	"context"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/internal/tap"
)

const redialPause = 5 * time.Millisecond

// Relay listens only while its target does, so a caller finds a dead target as it
// would without a relay: by a refused connection.
type Relay struct {
	Addr string

	target  string
	refused chan struct{}
	harm    atomic.Pointer[harm]
}

// Start relays to a target until ctx ends.
func Start(ctx context.Context, target string) (*Relay, error) {
	addr, err := stack.FreeAddr()
	if err != nil {
		return nil, err
	}
	r := &Relay{Addr: addr, target: target, refused: make(chan struct{})}
	go func() {
		for ctx.Err() == nil {
			if probe, err := new(net.Dialer).DialContext(ctx, "tcp", target); err == nil {
				probe.Close()
				r.serve(ctx)
			}
			time.Sleep(redialPause)
		}
	}()
	return r, nil
}

// serve returns once the target has refused a connection.
func (r *Relay) serve(ctx context.Context) {
	listener, err := tap.Listen(ctx, r.Addr, func(caller net.Conn) { r.carry(ctx, caller) })
	if err != nil {
		return
	}
	defer listener.Close()
	select {
	case <-r.refused:
	case <-ctx.Done():
	}
}

func (r *Relay) carry(ctx context.Context, caller net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = caller.Close() })()

	var greeting atomic.Pointer[[]byte]
	// The end of a stream is harmed too, so that a cut link hides it.
	err := tap.Carry(ctx, caller, r.target, func(data []byte, reply bool) bool {
		if greeting.Load() == nil {
			greeting.Store(new(slices.Clone(data)))
		}
		h := r.harm.Load()
		return h == nil || !h.callers(*greeting.Load()) || h.effect(reply, h.healed)
	})
	if err != nil {
		select {
		case r.refused <- struct{}{}:
		default:
		}
	}
}
