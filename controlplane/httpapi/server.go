package httpapi

import (
	"context"
	"log/slog"
	"net/http"
	"time"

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
