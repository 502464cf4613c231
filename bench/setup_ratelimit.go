package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/tokengate/tokengate/envoy"
)

const (
	pairName      = peerName + " + ratelimit"
	pairOKCounter = "cluster.upstream.ratelimit.ok"
)

// startPeers returns the peer, and the pair: the peer followed by
// envoyproxy/ratelimit, which counts each subject's requests in the same Redis.
func (l *lab) startPeers(ctx context.Context, r rate) (peer, pair *setup, err error) {
	sessions, err := l.startStore(ctx)
	if err != nil {
		return nil, nil, err
	}
	if peer, err = l.startPeerOn(ctx, sessions); err != nil {
		return nil, nil, err
	}
	limiter, addr, err := l.startRatelimit(ctx, sessions, r)
	if err != nil {
		return nil, nil, err
	}
	cluster := object{"name": "ratelimit", "load_assignment": object{"cluster_name": "ratelimit", "endpoints": []any{object{}}}}
	if err := envoy.SetEndpoints(cluster, addr); err != nil {
		return nil, nil, err
	}

	s := *peer
	s.name = pairName
	s.backend = append(slices.Clone(peer.backend), limiter.Pid())
	s.envoy.Config.Edit = func(bootstrap object) {
		useExtAuthz(bootstrap)
		addRatelimit(bootstrap, cluster)
	}
	// The service also answers OK, and without Redis, if no limit matches.
	s.prepare = func(ctx context.Context, _ *gateway, _ string) error {
		_, err := sessions.keys(ctx, limitName+"_subject_*", "string")
		return err
	}
	s.confirmLimit = confirmEachCounted
	return peer, &s, nil
}

// addRatelimit puts Envoy's ratelimit filter just before the router.
func addRatelimit(bootstrap, cluster object) {
	resources := bootstrap["static_resources"].(object)
	resources["clusters"] = append(resources["clusters"].([]any), cluster)

	manager := envoy.ConnectionManager(bootstrap)
	filters := manager["http_filters"].([]any)
	manager["http_filters"] = slices.Insert(filters, len(filters)-1, any(object{"name": "ratelimit", "typed_config": object{
		"@type":              "type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit",
		"domain":             limitName,
		"failure_mode_deny":  true,
		"timeout":            grpcTimeout, // 20 ms by default, which a busy machine misses
		"rate_limit_service": object{"transport_api_version": "V3", "grpc_service": grpcService(cluster)},
		"rate_limits": []object{{"actions": []object{
			{"request_headers": object{"header_name": "x-auth-subject", "descriptor_key": "subject"}},
		}}},
	}}))
}

// confirmEachCounted is needed because Envoy admits a request that lacks the header.
func confirmEachCounted(result sample) error {
	if result.perRequest(pairOKCounter) < 1 {
		return fmt.Errorf("the rate-limit service saw only %d of %d requests", result.counters[pairOKCounter], result.Requests)
	}
	return nil
}
