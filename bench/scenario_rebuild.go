package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tokengate/tokengate/bench/wrk"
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
	var setups []*setup
	for _, name := range []string{restingName, rebuildingName} {
		setups = append(setups, r.changed(func(s *setup) {
			s.name, s.around = name, func(measure turn) (sample, error) { return r.around(ctx, name == rebuildingName, measure) }
		}))
	}
	cached, err := l.race(setups, func(s *setup) (turn, error) { return cachedTurn(ctx, l, s, cachedTokens) })
	if err != nil {
		return section{}, err
	}
	tokens := r.sessions.tokens
	unseen, others := tokens[len(tokens)/10:], tokens[:len(tokens)/10]
	first, err := l.race(setups, func(s *setup) (turn, error) {
		return func() (sample, error) { return firstSightTurn(ctx, l, s, unseen, others) }, nil
	})
	if err != nil {
		return section{}, err
	}
	whole, err := r.throughout(ctx, l)
	if err != nil {
		return section{}, err
	}
	return section{
		title: "Cached tokens during a rebuild",
		table: cached.tableAgainst(restingName),
		note: fmt.Sprintf("With %s sessions, and a replica that has a snapshot and so rests between its steps. "+
			"Each rebuild began before its turn, scanned Redis during it, and had not ended after it; the other turns saw no scan. %s", count(r.sessions.size), whole),
		targets: []target{
			cached.lossTarget(rebuildingName, restingName, "Cached tokens during a rebuild", rebuildTarget),
			first.lossTarget(rebuildingName, restingName, "First sight during a rebuild", rebuildTarget),
		},
		next: &section{
			title: "First sight during a rebuild",
			table: first.tableAgainst(restingName),
			note:  fmt.Sprintf("Likewise. Each turn sends a new Envoy up to %s tokens, once each.", count(len(unseen))),
		},
	}, nil
}

// throughout lets one rebuild finish, for the sake of its end: the snapshot is saved, and the worker loads it.
func (r *rebuilder) throughout(ctx context.Context, l *lab) (string, error) {
	g, err := l.startGateway(ctx, r.setup)
	if err != nil {
		return "", err
	}
	tokens := r.sessions.tokens[:min(cachedTokens, len(r.sessions.tokens))]
	if err := errors.Join(g.warmUp(ctx, tokens), r.begin(ctx)); err != nil {
		return "", err
	}
	var rates []float64
	var tails latencies
	for began := time.Now(); time.Since(began) < 5*time.Minute; {
		s, err := g.measure(ctx, wrk.Load{Connections: connections, Seconds: l.seconds, Tokens: tokens, Status: http.StatusOK})
		totals, statsErr := g.Stats(ctx) // a turn's own counters would miss a load between two turns
		if err := errors.Join(err, statsErr); err != nil {
			return "", err
		}
		rates, tails = append(rates, s.Rate()), append(tails, s.P99)
		if totals[filterCounter("bloom_loads")] > 1 {
			return fmt.Sprintf("One more ran to its end under this load, within %.0f s. Its worst turn had %s requests/s, and its last, by which the worker had loaded the new snapshot, had %s. The highest p99 was %s.",
				time.Since(began).Seconds(), count(slices.Min(rates)), count(s.Rate()), millis(slices.Max(tails))), nil
		}
	}
	return "", errors.New("the worker did not load a rebuilt snapshot")
}
