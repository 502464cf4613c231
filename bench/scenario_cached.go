package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tokengate/tokengate/bench/wrk"
)

const (
	cachedTokens    = 1000
	cachedTarget    = 2.1
	cachedJWTTarget = 2.0
	tailTarget      = 0.5
	// leastHitRate leaves room for entries that lapse during a long run.
	leastHitRate = 0.99
)

// cached measures the everyday case: tokens that the gateway has seen before.
func cached(ctx context.Context, l *lab) (section, error) {
	jwt, err := jwtAuthn(2 * cachedTokens)
	if err != nil {
		return section{}, err
	}
	peer, ours, err := l.startRivals(ctx)
	if err != nil {
		return section{}, err
	}
	jwts := ours.withJWTs()
	result, err := l.race([]*setup{noCheck(), jwt, ours.setup, jwts, peer}, func(s *setup) (turn, error) {
		return cachedTurn(ctx, l, s, cachedTokens)
	})
	if err != nil {
		return section{}, err
	}
	tail := float64(medianOf(result.samples[tokengateName], sample.p99)) / float64(medianOf(result.samples[peerName], sample.p99))
	return section{
		title: "Cached tokens",
		table: result.table(),
		note:  fmt.Sprintf("%s tokens in turn over %d connections.", count(cachedTokens), connections),
		targets: []target{
			result.speedTarget(tokengateName, peerName, "Cached tokens", cachedTarget),
			{fmt.Sprintf("Cached tokens: at most %.1fx the p99 of %s", tailTarget, peerName), fmt.Sprintf("%.2fx", tail), tail <= tailTarget},
			result.speedTarget(jwts.name, peerName, "Cached JWTs", cachedJWTTarget),
		},
	}, nil
}

func cachedTurn(ctx context.Context, l *lab, s *setup, users int) (turn, error) {
	tokens, err := s.issue(ctx, users)
	if err != nil {
		return nil, err
	}
	g, err := l.startGateway(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := g.warmUp(ctx, tokens); err != nil {
		return nil, err
	}
	return func() (sample, error) {
		result, err := g.measure(ctx, wrk.Load{Connections: connections, Seconds: l.seconds, Tokens: tokens, Status: http.StatusOK})
		if err != nil {
			return sample{}, err
		}
		return result, s.confirmCached(result)
	}, nil
}

func (s *setup) confirmCached(result sample) error {
	if s.hitCounter != "" && result.perRequest(s.hitCounter) < leastHitRate {
		return fmt.Errorf("only %d of %d requests hit the cache", result.counters[s.hitCounter], result.Requests)
	}
	if s.confirmLimit != nil {
		return s.confirmLimit(result)
	}
	return nil
}
