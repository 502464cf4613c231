package httpapi

import (
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// LimitConnections closes each connection past a limit at once. With netutil.LimitListener
// they would wait in the kernel's backlog, and their callers would never try another replica.
func LimitConnections(socket *net.TCPListener, limit int64, log *slog.Logger) net.Listener {
	return &limitedListener{TCPListener: socket, open: semaphore.NewWeighted(limit), log: log, logging: rate.Sometimes{Interval: time.Second}}
}

type limitedListener struct {
	*net.TCPListener
	open    *semaphore.Weighted
	log     *slog.Logger
	logging rate.Sometimes
}

func (l *limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptTCP()
		if err != nil {
			return nil, err
		}
		if l.open.TryAcquire(1) {
			return &countedConn{conn, sync.OnceFunc(func() { l.open.Release(1) })}, nil
		}
		conn.Close()
		l.logging.Do(func() {
			l.log.Warn("too many connections are open; new ones are closed", "listener", l.Addr().String())
		})
	}
}

// countedConn keeps CloseWrite, by which net/http lets a refusal reach a caller that is still sending.
type countedConn struct {
	*net.TCPConn
	release func()
}

func (c *countedConn) Close() error {
	defer c.release()
	return c.TCPConn.Close()
}
