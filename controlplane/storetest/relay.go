package storetest

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
)

// Relay stands before Redis, to hold or lose a reply, or to cut the link.
type Relay struct {
	Addr string

	target atomic.Pointer[string]
	armed  atomic.Pointer[trap]
	cut    atomic.Bool
}

// trap acts on the reply to a command, after Redis has run it.
type trap struct {
	command []byte
	spring  func() (deliver bool)
}

// OpenRelayed returns a store whose connections pass through a relay.
func (r *Redis) OpenRelayed(tb testing.TB) (*store.Store, *Relay) {
	tb.Helper()
	options, relay := r.Relayed(tb)
	return Open(tb, options), relay
}

// Relayed returns the options for connections to a lone server that pass through a relay.
func (r *Redis) Relayed(tb testing.TB) (store.Options, *Relay) {
	tb.Helper()
	relay := NewRelay(tb, r.Server.Addr)
	return store.Options{URL: "redis://" + relay.Addr, Namespace: Namespace}, relay
}

// NewRelay returns a relay that lasts until the test ends.
func NewRelay(tb testing.TB, target string) *Relay {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })

	relay := &Relay{Addr: listener.Addr().String()}
	relay.Repoint(target)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay.carry(tb.Context(), client, *relay.target.Load())
		}
	}()
	return relay
}

// Repoint sends new connections elsewhere, as a change in DNS would.
func (r *Relay) Repoint(target string) { r.target.Store(&target) }

// Cut lets nothing more through.
func (r *Relay) Cut() { r.cut.Store(true) }

// Hold delays the reply to the next use of a command, named in lower case. The
// channel is closed once Redis has run the command.
func (r *Relay) Hold(tb testing.TB, command string) (held <-chan struct{}, release func()) {
	tb.Helper()
	return r.hold(tb, command, true)
}

// HoldAndLose is Hold, but cuts the connection on release.
func (r *Relay) HoldAndLose(tb testing.TB, command string) (held <-chan struct{}, release func()) {
	tb.Helper()
	return r.hold(tb, command, false)
}

func (r *Relay) hold(tb testing.TB, command string, deliver bool) (held <-chan struct{}, release func()) {
	tb.Helper()
	caught, released := make(chan struct{}), make(chan struct{})
	r.arm(command, func() bool {
		close(caught)
		<-released
		return deliver
	})
	release = sync.OnceFunc(func() { close(released) })
	tb.Cleanup(release)
	return caught, release
}

// Lose cuts the connection in place of the reply to the next use of a command.
func (r *Relay) Lose(command string) { r.arm(command, func() bool { return false }) }

func (r *Relay) arm(command string, spring func() bool) {
	r.armed.Store(&trap{[]byte("\r\n" + command + "\r\n"), spring})
}

func (r *Relay) carry(ctx context.Context, client net.Conn, addr string) {
	server, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		client.Close()
		return
	}
	var due atomic.Pointer[trap]
	go pump(server, client, func(commands []byte) bool {
		if t := r.armed.Load(); t != nil && bytes.Contains(commands, t.command) && r.armed.CompareAndSwap(t, nil) {
			due.Store(t)
		}
		return !r.cut.Load()
	})
	pump(client, server, func([]byte) bool {
		t := due.Swap(nil)
		return !r.cut.Load() && (t == nil || t.spring())
	})
}

// pump copies until a connection ends or pass says no.
func pump(to, from net.Conn, pass func([]byte) bool) {
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !pass(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
