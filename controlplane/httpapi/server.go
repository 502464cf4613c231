package httpapi

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// NewServer returns a server of HTTP/1.1 and HTTP/2 that bounds what one connection can hold.
func NewServer(handler http.Handler, idle time.Duration, log *slog.Logger) *http.Server {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler:   handler,
		Protocols: protocols,
		// By default, each connection may fill a megabyte with one frame and another with bodies.
		HTTP2:             &http.HTTP2Config{MaxConcurrentStreams: 250, MaxReadFrameSize: 16 << 10, MaxReceiveBufferPerConnection: 64 << 10},
		MaxHeaderBytes:    32 << 10,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       idle,
		ErrorLog:          slog.NewLogLogger(sparingly{log.Handler(), &rate.Sometimes{Interval: time.Second}}, slog.LevelWarn),
	}
}

// sparingly keeps strangers from filling the log with failed handshakes.
type sparingly struct {
	slog.Handler
	logging *rate.Sometimes
}

func (s sparingly) Handle(ctx context.Context, line slog.Record) (err error) {
	s.logging.Do(func() { err = s.Handler.Handle(ctx, line) })
	return err
}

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
