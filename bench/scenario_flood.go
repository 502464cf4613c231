package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tokengate/tokengate/bench/wrk"
)

const (
	floodTarget      = 5 * time.Microsecond
	floodConnections = 256
	// A turn that uses its forgeries faster than this ends early.
	forgedPerSecond = 50_000
	// With no sessions, an empty Bloom filter would have no false positives.
	floodSessions   = 10_000
	loginsPerSecond = 5
)

// flood measures what forged tokens cost the servers behind the gateway.
func flood(ctx context.Context, l *lab) (section, error) {
	peer, ours, err := l.startRivals(ctx)
	if err != nil {
		return section{}, err
	}
	victims := map[string]*victim{}
	result, err := l.race([]*setup{ours.setup, peer}, func(s *setup) (turn, error) {
		if _, err := s.issue(ctx, floodSessions); err != nil {
			return nil, err
		}
		g, err := l.startGateway(ctx, s)
		victims[s.name] = &victim{gateway: g}
		return func() (sample, error) { return victims[s.name].endure(ctx, l.seconds) }, err
	})
	if err != nil {
		return section{}, err
	}

	samples, waits := result.samples[tokengateName], victims[tokengateName].waits
	cpu := medianOf(samples, sample.backendCPUEach)
	screened := medianOf(samples, func(s sample) float64 {
		return s.perRequest(filterCounter("bloom_refusals")) / s.perRequest(filterCounter("refused_unknown"))
	})
	calls := medianOf(samples, func(s sample) float64 {
		return s.Rate() * (s.perRequest(filterCounter("syncs")) + s.perRequest(filterCounter("check_calls")))
	})
	return section{
		title: "A flood of forged tokens",
		table: result.table(),
		note: fmt.Sprintf("Well-formed tokens, never repeated, over %d connections, with %s live sessions; each got 401. "+
			"tokengate's Bloom filter refused %.1f%% of them, and the worker made %s calls a second. "+
			"Meanwhile %d new users logged in and each got 200, in a median of %s and at most %s. The CPU times include their logins.",
			floodConnections, count(floodSessions), 100*screened, count(calls), len(waits), millis(median(waits)), millis(slices.Max(waits))),
		targets: []target{{
			goal:     fmt.Sprintf("Flood: under %s of service and Redis CPU per forged token, while new users get in", floodTarget),
			measured: micros(cpu),
			met:      cpu < floodTarget,
		}},
	}, nil
}

// A victim is a gateway that is flooded while it serves new users.
type victim struct {
	*gateway
	waits []time.Duration // how long each new user's first request took
}

func (v *victim) endure(ctx context.Context, seconds int) (sample, error) {
	forged, err := collect(ctx, forgedPerSecond*seconds, v.forge)
	if err != nil {
		return sample{}, err
	}
	var result sample
	over := make(chan struct{})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		defer close(over)
		result, err = v.measure(ctx, wrk.Load{Connections: floodConnections, Seconds: seconds, Tokens: forged, Once: true, Status: http.StatusUnauthorized})
		return err
	})
	group.Go(func() error { return v.admitNewUsers(ctx, over) })
	if err := group.Wait(); err != nil {
		return sample{}, err
	}
	if len(v.waits) == 0 {
		return sample{}, errors.New("the flood was over before anyone logged in")
	}
	return result, nil
}

func (v *victim) admitNewUsers(ctx context.Context, until <-chan struct{}) error {
	arrivals := time.Tick(time.Second / loginsPerSecond)
	for {
		select {
		case <-until:
			return nil
		case <-arrivals:
		}
		tokens, err := v.issue(ctx, 1)
		if err != nil {
			return fmt.Errorf("a new user's login: %w", err)
		}
		start := time.Now()
		if err := v.expect(ctx, tokens[0], http.StatusOK); err != nil {
			return fmt.Errorf("a new user's first request: %w", err)
		}
		v.waits = append(v.waits, time.Since(start))
	}
}
