package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	rebuildSessions = 1_000_000
	rebuildTarget   = 0.05

	restingName    = "No rebuild"
	rebuildingName = "During a rebuild"
)

// amidRebuild measures a gateway while its replica rebuilds the Bloom snapshot at the usual pace.
func amidRebuild(ctx context.Context, l *lab) (section, error) {
	r, err := l.startRebuilder(ctx)
	if err != nil {
		return section{}, err
	}
	hits, err := cachedTurn(ctx, l, r.setup, cachedTokens)
	if err != nil {
		return section{}, err
	}
	compare := func(what string, measure turn) (standings, target, error) {
		result, err := l.race([]*setup{{name: restingName}, {name: rebuildingName}}, func(s *setup) (turn, error) {
			return func() (sample, error) { return r.around(ctx, s.name == rebuildingName, measure) }, nil
		})
		if err != nil {
			return standings{}, target{}, fmt.Errorf("%s: %w", what, err)
		}
		return result, result.lossTarget(rebuildingName, restingName, what+" during a rebuild", rebuildTarget), nil
	}
	cached, cachedVerdict, err := compare("Cached tokens", hits)
	if err != nil {
		return section{}, err
	}
	unseen, others := r.sessions.tokens[warmUpTokens:], r.sessions.tokens[:warmUpTokens]
	first, firstVerdict, err := compare("First sight", func() (sample, error) { return firstSightTurn(ctx, l, r.setup, unseen, others) })
	if err != nil {
		return section{}, err
	}
	whole, err := r.throughout(ctx, hits)
	if err != nil {
		return section{}, err
	}
	return section{
		title: "Cached tokens during a rebuild",
		table: cached.tableAgainst(restingName),
		note: fmt.Sprintf("With %s sessions, and a replica that has a snapshot and so rests between its steps. "+
			"Each rebuild had begun before its turn, was scanning Redis, and had not ended after it; in the other turns there was no scan. %s", count(r.sessions.size), whole),
		targets: []target{cachedVerdict, firstVerdict},
		next: &section{
			title: "First sight during a rebuild",
			table: first.tableAgainst(restingName),
			note:  fmt.Sprintf("Likewise. Each turn sends a new Envoy up to %s tokens, once each.", count(len(unseen))),
		},
	}, nil
}

// throughout lets one rebuild finish, for the sake of its end: the snapshot is saved, and the worker loads it.
func (r *rebuilder) throughout(ctx context.Context, measure turn) (string, error) {
	if err := r.begin(ctx); err != nil {
		return "", err
	}
	var rates []float64
	var tails latencies
	for began := time.Now(); time.Since(began) < 5*time.Minute; {
		s, err := measure()
		if err != nil {
			return "", err
		}
		rates, tails = append(rates, s.Rate()), append(tails, s.P99)
		if s.counters[filterCounter("bloom_loads")] > 0 {
			return fmt.Sprintf("One more ran to its end under this load, within %.0f s. Its worst turn had %s requests/s, and its last, in which the worker loaded the new snapshot, had %s. The highest p99 was %s.",
				time.Since(began).Seconds(), count(slices.Min(rates)), count(s.Rate()), millis(slices.Max(tails))), nil
		}
	}
	return "", errors.New("the worker did not load a rebuilt snapshot")
}
