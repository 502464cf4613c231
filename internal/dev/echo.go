package dev

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/tokengate/tokengate/internal/stack"
)

// ServeEcho runs the demo upstream until ctx ends.
func ServeEcho(ctx context.Context, listener net.Listener) error {
	server := &http.Server{Handler: stack.Echo(), ReadHeaderTimeout: 5 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
