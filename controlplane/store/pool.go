package store

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
)

func (t *topology) node(addr string) *node {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.nodes[addr] == nil {
		t.nodes[addr] = t.newNode(addr)
		if t.closed {
			_ = t.nodes[addr].Close()
		}
	}
	return t.nodes[addr]
}

// drop closes a node's connections after a time. The next call to its address makes new ones.
func (t *topology) drop(addr string, after time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := t.nodes[addr]; n != nil {
		time.AfterFunc(after, func() { _ = n.Close() })
		delete(t.nodes, addr)
	}
}

func (t *topology) close() (err error) {
	t.stop()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	for _, n := range t.nodes {
		err = errors.Join(err, n.Close())
	}
	for _, guide := range t.guides {
		err = errors.Join(err, guide.Close())
	}
	return err
}

// newClient returns a pool of connections to one server.
func newClient(settings redis.Options, addr string) *redis.Client {
	settings.Addr = addr
	dial := redis.NewDialer(&settings)
	settings.Dialer = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if secured, ok := conn.(*tls.Conn); ok {
			conn = peekable{secured, secured.NetConn().(syscall.Conn)}
		}
		return conn, err
	}
	return redis.NewClient(&settings)
}

// peekable shows go-redis the socket under TLS. Only then does it pass over idle connections
// that Redis has closed, each of which would fail a try. RESP3's pushes would make that unsafe.
type peekable struct {
	net.Conn
	socket syscall.Conn
}

func (p peekable) SyscallConn() (syscall.RawConn, error) { return p.socket.SyscallConn() }
