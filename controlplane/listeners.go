package controlplane

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/settings"
)

type listener struct {
	net.Listener
	server *http.Server
}

type connectionLimits struct {
	open int64
	idle time.Duration
}

var (
	// forStrangers keeps the public from using up the descriptors that the filter's calls need.
	forStrangers = connectionLimits{open: 10_000, idle: 2 * time.Minute}
	// Envoy closes idle connections after an hour, and should be first.
	forServices = connectionLimits{open: 10_000, idle: 65 * time.Minute}
	forProxies  = connectionLimits{open: 50_000, idle: 65 * time.Minute}
)

func (s *Service) listen(ctx context.Context, flag, address string, files settings.Certificate, handler http.Handler, bounds connectionLimits) (err error) {
	server := httpapi.NewServer(handler, bounds.idle, s.log)
	if files.Given() {
		if server.TLSConfig, err = httpapi.NewTLS(files.CertFile, files.KeyFile, s.log); err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
	}
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	s.listeners = append(s.listeners, listener{httpapi.LimitConnections(socket.(*net.TCPListener), bounds.open, s.log), server})
	return nil
}

func (l listener) serve() error {
	if l.server.TLSConfig != nil {
		return l.server.ServeTLS(l.Listener, "", "")
	}
	return l.server.Serve(l.Listener)
}
