package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tokengate/tokengate/bench/wrk"
)

const (
	firstSightTarget = 1.5
	// A turn that uses its tokens faster than this ends early.
	unseenPerSecond = 25_000
	warmUpTokens    = 5000
)

// firstSight measures the worst honest case: no token is ever seen twice.
func firstSight(ctx context.Context, l *lab) (section, error) {
	peer, ours, err := l.startRivals(ctx)
	if err != nil {
		return section{}, err
	}
	unseen := unseenPerSecond * l.seconds
	result, err := l.race([]*setup{ours.setup, peer}, func(s *setup) (turn, error) {
		tokens, err := s.issue(ctx, unseen+warmUpTokens)
		return func() (sample, error) { return firstSightTurn(ctx, l, s, tokens[:unseen], tokens[unseen:]) }, err
	})
	if err != nil {
		return section{}, err
	}

	batch := medianOf(result.samples[tokengateName], func(s sample) float64 {
		return s.perRequest(filterCounter("checks")) / s.perRequest(filterCounter("check_calls"))
	})
	return section{
		title: "First sight of a live token",
		table: result.table(),
		note: fmt.Sprintf("Each turn sends a new Envoy up to %s tokens, once each, over %d connections. "+
			"The filter counted no hit, and a miss and a check for every request, at %.1f checks to a call.",
			count(unseen), connections, batch),
		targets: []target{result.speedTarget(tokengateName, peerName, "First sight", firstSightTarget)},
	}, nil
}

// firstSightTurn starts a new Envoy, to which the same tokens are unseen again.
func firstSightTurn(ctx context.Context, l *lab, s *setup, unseen, others []string) (sample, error) {
	g, err := l.startGateway(ctx, s)
	if err != nil {
		return sample{}, err
	}
	defer g.Stop()
	if err := g.warmUp(ctx, others); err != nil {
		return sample{}, err
	}
	result, err := g.measure(ctx, wrk.Load{Connections: connections, Seconds: l.seconds, Tokens: unseen, Once: true, Status: http.StatusOK})
	if err != nil {
		return sample{}, err
	}
	return result, s.confirmUnseen(result)
}

func (s *setup) confirmUnseen(result sample) error {
	if hits := result.counters[s.hitCounter]; hits > 0 {
		return fmt.Errorf("%d requests hit the cache", hits)
	}
	for _, counter := range s.lookupCounters {
		if result.perRequest(counter) < 1 {
			return fmt.Errorf("%s rose by only %d in %d requests", counter, result.counters[counter], result.Requests)
		}
	}
	return nil
}
