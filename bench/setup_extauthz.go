package main

import (
	"context"
	"encoding/json"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/bench/peer"
	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
)

const (
	peerName = "ext_authz + Redis"
	// peerCommand makes this program run as the peer's server.
	peerCommand = "serve-peer"
)

// startPeer starts the only usual set-up in which a revocation holds at once.
// Every table's ratios are against it.
func (l *lab) startPeer(ctx context.Context) (*setup, error) {
	sessions, err := l.startStore(ctx)
	if err != nil {
		return nil, err
	}
	return l.startPeerOn(ctx, sessions)
}

func (l *lab) startPeerOn(ctx context.Context, sessions store) (*setup, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	addr, err := stack.FreeAddr()
	if err != nil {
		return nil, err
	}
	server, err := stack.Start(ctx, stack.Command{
		Program: self,
		Args:    []string{peerCommand, addr, sessions.server.Addr},
		Ready:   acceptsConnections(addr),
	})
	if err != nil {
		return nil, err
	}
	l.onClose(server.Stop)

	return &setup{
		name:    peerName,
		envoy:   stack.EnvoyOptions{Config: envoy.Options{Control: []string{addr}, Edit: useExtAuthz}},
		backend: []int{server.Pid(), sessions.server.Pid()},
		issue: func(ctx context.Context, n int) ([]string, error) {
			return issuePeerTokens(ctx, sessions, n, opaqueToken)
		},
		forge:          func() (string, error) { return opaqueToken(), nil },
		lookupCounters: []string{"http.gateway.ext_authz.ok"},
	}, nil
}

func useExtAuthz(bootstrap object) {
	replaceFilter(object{"name": "ext_authz", "typed_config": object{
		"@type":                 "type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz",
		"transport_api_version": "V3",
		"grpc_service":          grpcService(envoy.ControlCluster(bootstrap)),
		// By default, every header is sent to the server.
		"allowed_headers": object{"patterns": []object{{"exact": "authorization"}}},
	}})(bootstrap)
}

func issuePeerTokens(ctx context.Context, sessions store, n int, newToken func() string) ([]string, error) {
	tokens := make([]string, n)
	return tokens, sessions.write(ctx, n, func(pipe redis.Pipeliner, i int) error {
		value, err := json.Marshal(peer.Session{Subject: newUser().subject, Scope: scope})
		if err != nil {
			return err
		}
		tokens[i] = newToken()
		pipe.Set(ctx, peer.Key(tokens[i]), value, accessTTL)
		return nil
	})
}
