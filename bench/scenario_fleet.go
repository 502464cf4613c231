package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/shared/wire"
)

const (
	syncEvery     = 125 * time.Millisecond // half the default lease
	fleetSessions = 1_000_000
	// Each second; one in ten of the logins is revoked.
	fleetLogins = 1000
)

// fleet measures what one replica spends on many busy workers, and on their restart.
func fleet(ctx context.Context, l *lab) (section, error) {
	sessions, err := l.startPopulation(ctx)
	if err != nil {
		return section{}, err
	}
	if err := sessions.growTo(ctx, min(l.sessions, fleetSessions)); err != nil {
		return section{}, err
	}
	ours, err := l.startReplica(ctx, sessions.store, sessions.keys)
	if err != nil {
		return section{}, err
	}
	if err := ours.awaitSnapshot(ctx, 0); err != nil {
		return section{}, err
	}
	steady := table{{"Workers", "Bloom deltas", "Syncs/s", "p50, p99", "Late for the lease", "Service CPU per sync", "Redis CPU", "Bytes per answer"}}
	restarts := table{{"Workers", "All have a lease", "All have a Bloom filter", "Sent", "Service CPU"}}
	for _, workers := range []int{250, 1000, 2000, 4000} {
		for _, deltas := range []bool{false, true} {
			row, err := ours.carry(ctx, workers, deltas, 2*time.Duration(l.seconds)*time.Second)
			if err != nil {
				return section{}, fmt.Errorf("%d workers: %w", workers, err)
			}
			steady = append(steady, row)
		}
		row, err := ours.restartFleet(ctx, workers)
		if err != nil {
			return section{}, fmt.Errorf("a restart of %d workers: %w", workers, err)
		}
		restarts = append(restarts, row)
	}
	return section{
		title: "Workers on one replica",
		table: steady,
		note: fmt.Sprintf("A program that speaks the sync protocol stands in for the workers, on the same cores. Each has a connection, and syncs every %v. "+
			"Meanwhile %s users log in each second, and a tenth are revoked; the CPU times include that. An answer is late if it took over %[1]v, as requests would then have waited.",
			syncEvery, count(fleetLogins)),
		next: &section{
			title: "A restart of every worker at once",
			table: restarts,
			note:  fmt.Sprintf("With %s sessions. Each worker connects, syncs and fetches the snapshot over loopback, asking again if it is refused.", count(sessions.size)),
		},
	}, nil
}

// eachWorker runs a job on many new connections at once.
func (t *tokengate) eachWorker(ctx context.Context, workers int, job func(i int, s *syncer) error) error {
	var group errgroup.Group
	for i := range workers {
		group.Go(func() error {
			s, err := t.newSyncer(ctx)
			if err != nil {
				return err
			}
			defer s.Close()
			return job(i, s)
		})
	}
	return group.Wait()
}

func (t *tokengate) awaitSnapshot(ctx context.Context, after int64) error {
	return t.eachWorker(ctx, 1, func(_ int, s *syncer) error { return s.awaitSnapshot(ctx, after) })
}

func (t *tokengate) carry(ctx context.Context, workers int, deltas bool, span time.Duration) ([]string, error) {
	times, received := make([]latencies, workers), make([]int, workers)
	serviceCPU, redisCPU := cpuMeter(t.service.Pid()), cpuMeter(t.backend[1:]...)
	began := time.Now()
	work := func(i int, s *syncer) error {
		time.Sleep(syncEvery * time.Duration(i) / time.Duration(workers))
		for time.Since(began) < span {
			sent := time.Now()
			if _, err := s.sync(); err != nil {
				return err
			}
			if deltas {
				s.request.BloomCursor = s.request.Cursor
			}
			times[i], received[i] = append(times[i], time.Since(sent)), s.received
			time.Sleep(syncEvery - time.Since(sent))
		}
		return nil
	}
	if err := during(fleetLogins, func(i int) error {
		token, err := t.logIn(ctx)
		if err == nil && i%10 == 0 {
			_, err = t.admin.Revoke(ctx, admin.RevokeRequest{Token: token, Wait: new(false)})
		}
		return err
	}, func() error { return t.eachWorker(ctx, workers, work) }); err != nil {
		return nil, err
	}
	took := time.Since(began)
	service, serviceErr := serviceCPU()
	redis, redisErr := redisCPU()

	all, late, bytes := slices.Concat(times...), 0, 0
	for _, took := range all {
		if took > syncEvery {
			late++
		}
	}
	for _, n := range received {
		bytes += n
	}
	return []string{
		count(workers), map[bool]string{false: "No", true: "Yes"}[deltas], count(float64(len(all)) / span.Seconds()), all.String(),
		fmt.Sprintf("%.1f%%", 100*float64(late)/float64(len(all))), micros(service / time.Duration(len(all))),
		fmt.Sprintf("%.0f%%", 100*float64(redis)/float64(took)), count(bytes / len(all)),
	}, errors.Join(serviceErr, redisErr)
}

func (t *tokengate) restartFleet(ctx context.Context, workers int) ([]string, error) {
	serviceCPU := cpuMeter(t.service.Pid())
	leased, received, began := make(latencies, workers), make([]int, workers), time.Now()
	if err := t.eachWorker(ctx, workers, func(i int, s *syncer) error {
		if _, err := s.sync(); err != nil {
			return err
		}
		leased[i] = time.Since(began)
		err := s.call(wire.SnapshotPath, nil, io.Discard)
		for ; errors.Is(err, errRefused) && time.Since(began) < time.Minute; err = s.call(wire.SnapshotPath, nil, io.Discard) {
			time.Sleep(time.Second + time.Second*time.Duration(i)/time.Duration(workers)) // a worker picks such a time at random
		}
		received[i] = s.received
		return err
	}); err != nil {
		return nil, err
	}
	took := time.Since(began)
	spent, err := serviceCPU()
	return []string{count(workers), seconds(slices.Max(leased)), seconds(took), mebibytes(workers * median(received)), seconds(spent)}, err
}
