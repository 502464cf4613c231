package main

import (
	"context"
	"encoding/json"
	"net"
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
// Every ratio is against it.
func (l *lab) startPeer(ctx context.Context) (*setup, error) {
	sessions, err := l.startStore(ctx)
	if err != nil {
		return nil, err
	}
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
		Ready: func(ctx context.Context) error {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
			if err != nil {
				return err
			}
			return conn.Close()
		},
	})
	if err != nil {
		return nil, err
	}
	l.onClose(server.Stop)

	return &setup{
		name:           peerName,
		envoy:          stack.EnvoyOptions{Config: envoy.Options{Control: []string{addr}, Edit: useExtAuthz}},
		backend:        []*stack.Process{server, sessions.server.Process},
		issue:          func(ctx context.Context, n int) ([]string, error) { return issuePeerTokens(ctx, sessions, n) },
		forge:          func() (string, error) { return opaqueToken(), nil },
		lookupCounters: []string{"http.gateway.ext_authz.ok"},
	}, nil
}

func useExtAuthz(bootstrap object) {
	const protocolOptions = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions"
	cluster := envoy.ControlCluster(bootstrap)
	cluster["typed_extension_protocol_options"] = object{protocolOptions: object{
		"@type":                "type.googleapis.com/" + protocolOptions,
		"explicit_http_config": object{"http2_protocol_options": object{}},
	}}
	replaceFilter(object{"name": "ext_authz", "typed_config": object{
		"@type":                 "type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz",
		"transport_api_version": "V3",
		"grpc_service":          object{"envoy_grpc": object{"cluster_name": cluster["name"]}, "timeout": "2s"},
		// By default, every header is sent to the server.
		"allowed_headers": object{"patterns": []object{{"exact": "authorization"}}},
	}})(bootstrap)
}

func issuePeerTokens(ctx context.Context, sessions store, n int) ([]string, error) {
	tokens := make([]string, n)
	return tokens, sessions.write(ctx, n, func(pipe redis.Pipeliner, i int) error {
		value, err := json.Marshal(peer.Session{Subject: newUser().subject, Scope: scope})
		if err != nil {
			return err
		}
		tokens[i] = opaqueToken()
		pipe.Set(ctx, peer.Key(tokens[i]), value, accessTTL)
		return nil
	})
}
