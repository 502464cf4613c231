package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tokengate/tokengate/controlplane/admin"
)

const (
	timedCalls = 1000
	// A worker's memory is judged at this many sessions.
	memorySessions = 1_000_000
	workerTarget   = 32_000_000
)

// A level is the figures at one number of sessions, by the name of their row.
type level struct {
	*lab
	*tokengate
	sessions *population
	rows     [][2]string
	vm       int
}

func (v *level) note(name, figure string) { v.rows = append(v.rows, [2]string{name, figure}) }

// scale measures what should stay flat as sessions multiply, and what should grow no faster than they do.
func scale(ctx context.Context, l *lab) (section, error) {
	sessions, err := l.startPopulation(ctx)
	if err != nil {
		return section{}, err
	}
	result := section{
		title: "Sessions in one Redis",
		note: fmt.Sprintf("Each session is a different user's, with a refresh token. Latencies are the p50 and p99 of %s calls, one at a time. "+
			"The rebuild is that of a replica with no snapshot, which does not rest between its steps.", count(timedCalls)),
	}
	for size := min(l.sessions, 100_000); size <= l.sessions; size *= 10 {
		v := &level{lab: l, sessions: sessions}
		if err := v.measure(ctx, size); err != nil {
			return section{}, fmt.Errorf("%d sessions: %w", size, err)
		}
		for i, row := range v.rows {
			if i == len(result.table) {
				result.table = append(result.table, []string{row[0]})
			}
			result.table[i] = append(result.table[i], row[1])
		}
		if size == memorySessions {
			result.targets = []target{{"A worker's memory with a million sessions: under 32 MB", fmt.Sprintf("%.1f MB", float64(v.vm)/1e6), v.vm < workerTarget}}
		}
	}
	return result, nil
}

func (v *level) measure(ctx context.Context, size int) (err error) {
	v.note("Sessions", count(size))
	if err := v.sessions.growTo(ctx, size); err != nil {
		return err
	}
	if err := v.sessions.dropSnapshot(ctx); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{v.rebuild, v.calls, v.newWorker} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	status, err := processStatus(v.service.Pid())
	if err != nil {
		return err
	}
	v.service.Stop()
	used, err := v.sessions.usedMemory(ctx)
	v.note("The replica's peak memory", mebibytes(int(status.VmHWM)))
	v.note("Redis's memory", mebibytes(int(used)))
	v.note("Bytes of it per session", count(used/float64(size)))
	return err
}

func (v *level) check(ctx context.Context, i int) error {
	inspection, err := v.admin.Inspect(ctx, v.sessions.tokens[i%len(v.sessions.tokens)])
	if err == nil && inspection.State != "active" {
		return fmt.Errorf("a live token is %s", inspection.Reason)
	}
	return err
}

func (v *level) rebuild(ctx context.Context) (err error) {
	began := time.Now()
	if v.tokengate, err = v.startReplica(ctx, v.sessions.store, v.sessions.keys); err != nil {
		return err
	}
	v.note("A replica is ready in", seconds(time.Since(began)))

	var checks latencies
	var size int
	results := make(chan latencies, 1)
	results <- nil
	err = during(200, func(i int) error {
		took, err := timeEach(1, func(int) error { return v.check(ctx, i) })
		results <- append(<-results, took...)
		return err
	}, func() error {
		return v.eachWorker(ctx, 1, func(_ int, s *syncer) (err error) {
			if err = s.awaitSnapshot(ctx, 0); err == nil {
				v.note("The Bloom snapshot is rebuilt in", seconds(time.Since(began)))
				_, size, err = s.snapshot()
			}
			return err
		})
	})
	if checks = <-results; err != nil || len(checks) == 0 {
		return fmt.Errorf("%d checks during the rebuild: %w", len(checks), err)
	}
	v.note("Its size", mebibytes(size))
	v.note("An inspection meanwhile, at 200 a second", checks.String())
	return nil
}

func (v *level) calls(ctx context.Context) error {
	issued := make([]string, timedCalls)
	for _, call := range []struct {
		name string
		do   func(i int) error
	}{
		{"An inspection", func(i int) error { return v.check(ctx, i) }},
		{"A login", func(i int) (err error) {
			issued[i], err = v.logIn(ctx)
			return err
		}},
		{"A revoke, less its wait", func(i int) error {
			_, err := v.admin.Revoke(ctx, admin.RevokeRequest{Token: issued[i], Wait: new(false)})
			return err
		}},
	} {
		took, err := timeEach(timedCalls, call.do)
		if err != nil {
			return err
		}
		v.note(call.name, took.String())
	}
	return nil
}

func (v *level) newWorker(ctx context.Context) error {
	g, err := v.startColdGateway(ctx, v.setup)
	if err != nil {
		return err
	}
	defer g.Stop()
	tokens, began := v.sessions.tokens, time.Now()
	if err := g.expect(ctx, tokens[0], http.StatusOK); err != nil {
		return err
	}
	v.note("A new worker's first answer", millis(time.Since(began)))
	if err := awaitBloomFilter(ctx, g, tokens[0]); err != nil {
		return err
	}
	v.note("It has its Bloom filter within", seconds(time.Since(began)))

	took, err := timeEach(timedCalls, func(i int) error { return g.expect(ctx, tokens[(i+1)%len(tokens)], http.StatusOK) })
	if err != nil {
		return err
	}
	v.note("First sight of a token at the gateway", took.String())
	if err := v.replaceSnapshot(ctx, g); err != nil {
		return err
	}
	v.vm, err = largestVM(g.Pid())
	v.note("The worker's memory, with a full cache and after a second snapshot", mebibytes(v.vm))
	return err
}

// replaceSnapshot keeps the cache turning over, as a worker takes the most memory when it then holds two Bloom filters.
func (v *level) replaceSnapshot(ctx context.Context, g *gateway) error {
	before := time.Now().UnixMilli() // an edition is the time of its rebuild
	if err := errors.Join(g.warmUp(ctx, v.sessions.tokens), v.sessions.dropSnapshot(ctx)); err != nil {
		return err
	}
	if err := v.awaitSnapshot(ctx, before); err != nil {
		return err
	}
	for range 3 {
		if err := g.warmUp(ctx, v.sessions.tokens); err != nil {
			return err
		}
	}
	counters, err := g.Stats(ctx)
	if err == nil && counters[filterCounter("bloom_loads")] < 2 {
		return errors.New("the worker did not load a second Bloom filter")
	}
	return err
}
