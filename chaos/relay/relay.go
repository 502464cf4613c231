// Package relay carries TCP connections on loopback, and harms them on request.
package relay

import (
	"context"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tokengate/tokengate/internal/stack"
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
			if probe, err := r.dial(ctx); err == nil {
				probe.Close()
				r.serve(ctx)
			}
			time.Sleep(redialPause)
		}
	}()
	return r, nil
}

func (r *Relay) dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", r.target)
}

// serve returns once the target has refused a connection.
func (r *Relay) serve(ctx context.Context) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", r.Addr)
	if err != nil {
		return
	}
	defer listener.Close()
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go r.carry(ctx, caller)
		}
	}()
	select {
	case <-r.refused:
	case <-ctx.Done():
	}
}

func (r *Relay) carry(ctx context.Context, caller net.Conn) {
	defer caller.Close()
	server, err := r.dial(ctx)
	if err != nil {
		select {
		case r.refused <- struct{}{}:
		default:
		}
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = caller.Close() })()

	var greeting atomic.Pointer[[]byte]
	passes := func(data []byte, reply bool) bool {
		if greeting.Load() == nil {
			greeting.Store(new(slices.Clone(data)))
		}
		h := r.harm.Load()
		return h == nil || !h.callers(*greeting.Load()) || h.effect(reply, h.healed)
	}
	go pump(caller, server, true, passes)
	pump(server, caller, false, passes)
}

// pump asks about the end of the stream too, so that a cut link hides it.
func pump(to io.WriteCloser, from io.Reader, reply bool, passes func(data []byte, reply bool) bool) {
	defer to.Close()
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		if !passes(buffer[:n], reply) || err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
