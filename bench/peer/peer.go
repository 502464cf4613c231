// Package peer is the set-up to beat: a gRPC server for Envoy's ext_authz filter
// that looks each token up in Redis. It is as lean as such a server can be: one
// GET, one small JSON value, two headers, and no logs, metrics or hashing.
package peer

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"runtime/debug"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"github.com/redis/go-redis/v9"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
)

const (
	concurrency = 256 // the most connections that the benchmark opens
	flowWindow  = 1 << 20
)

// Session is the JSON value stored under Key.
type Session struct {
	Subject string `json:"sub"`
	Scope   string `json:"scope"`
}

// Key returns the Redis key of a token's session.
func Key(token string) string { return "token:" + token }

// Serve answers Envoy's checks on addr until ctx is done. It tunes the Go
// runtime, so it should have a process to itself.
func Serve(ctx context.Context, addr, redisAddr string) error {
	debug.SetGCPercent(800) // the live heap is tiny, so the default collects all the time

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	sessions := redis.NewClient(&redis.Options{
		Addr:     redisAddr,
		PoolSize: concurrency,
		Protocol: 2, // with RESP3, go-redis looks for push messages before each reply
	})
	defer sessions.Close()

	server := grpc.NewServer(
		grpc.NumStreamWorkers(concurrency), // reused goroutines keep their grown stacks
		// Fixed windows spare the pings that would size them.
		grpc.StaticStreamWindowSize(flowWindow),
		grpc.StaticConnWindowSize(flowWindow),
	)
	authv3.RegisterAuthorizationServer(server, authorizer{sessions: sessions})
	defer context.AfterFunc(ctx, server.Stop)()
	return server.Serve(listener)
}

type authorizer struct {
	authv3.UnimplementedAuthorizationServer
	sessions *redis.Client
}

var unauthorized = &authv3.CheckResponse{
	Status: &status.Status{Code: int32(codes.Unauthenticated)},
	HttpResponse: &authv3.CheckResponse_DeniedResponse{DeniedResponse: &authv3.DeniedHttpResponse{
		Status: &typev3.HttpStatus{Code: typev3.StatusCode_Unauthorized},
	}},
}

func (a authorizer) Check(ctx context.Context, req *authv3.CheckRequest) (*authv3.CheckResponse, error) {
	token, ok := strings.CutPrefix(req.GetAttributes().GetRequest().GetHttp().GetHeaders()["authorization"], "Bearer ")
	if !ok {
		return unauthorized, nil
	}
	value, err := a.sessions.Get(ctx, Key(token)).Bytes()
	if errors.Is(err, redis.Nil) {
		return unauthorized, nil
	}
	if err != nil {
		return nil, err
	}
	var session Session
	if err := json.Unmarshal(value, &session); err != nil {
		return nil, err
	}
	return &authv3.CheckResponse{
		Status: &status.Status{Code: int32(codes.OK)},
		HttpResponse: &authv3.CheckResponse_OkResponse{OkResponse: &authv3.OkHttpResponse{
			Headers: []*corev3.HeaderValueOption{
				{Header: &corev3.HeaderValue{Key: "x-auth-subject", Value: session.Subject}},
				{Header: &corev3.HeaderValue{Key: "x-auth-scope", Value: session.Scope}},
			},
		}},
	}, nil
}
