package storetest

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/internal/tap"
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
	relay := new(Relay)
	relay.Repoint(target)
	listener, err := tap.Listen(tb.Context(), "127.0.0.1:0", func(client net.Conn) {
		_ = tap.Carry(tb.Context(), client, *relay.target.Load(), relay.watch()) // the client finds Redis down
	})
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })
	relay.Addr = listener.Addr().String()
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

// watch returns the tap of one connection.
func (r *Relay) watch() tap.Func {
	var due atomic.Pointer[trap]
	return func(data []byte, reply bool) bool {
		if reply && len(data) > 0 {
			t := due.Swap(nil)
			return !r.cut.Load() && (t == nil || t.spring())
		}
		if t := r.armed.Load(); t != nil && bytes.Contains(data, t.command) && r.armed.CompareAndSwap(t, nil) {
			due.Store(t)
		}
		return !r.cut.Load()
	}
}
