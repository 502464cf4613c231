// Package keyspace samples the keys in Redis, to find those that waste memory. It repairs nothing.
//
// Any replica may sweep. A lock keeps them from doing so at once, and the report is
// stored for all to read.
package keyspace

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/tokengate/tokengate/controlplane/store"
)

const (
	// TendEvery is how often Tend must be called.
	TendEvery = time.Minute
	period    = 24 * time.Hour
	// settling keeps a sweep away from a start, when workers reconnect and fill their caches.
	settling = 5 * time.Minute
	// reportLife is long enough for an alert to see that sweeps have stopped.
	reportLife = 7 * period
	// lockHold outlasts a sweep, so the lock needs no renewing.
	lockHold = time.Minute
)

// The errors that are no fault of Redis.
var (
	ErrUnderWay = errors.New("a sweep is under way")
	ErrNoSweep  = errors.New("no sweep has been made in the last week")
)

// Sweeper is one replica's part in the sweeps. It is safe for concurrent use.
type Sweeper struct {
	store   *store.Store
	cache   *store.Cache
	log     *slog.Logger
	started time.Time
}

// New returns a sweeper.
func New(s *store.Store, cache *store.Cache, log *slog.Logger) *Sweeper {
	return &Sweeper{store: s, cache: cache, log: log, started: time.Now()}
}

// Latest returns the last sweep of any replica, or ErrNoSweep.
func (s *Sweeper) Latest(ctx context.Context) (*Sweep, error) {
	report, err := s.store.SweepReport(ctx)
	if err != nil {
		return nil, err
	}
	sweep := new(Sweep)
	if json.Unmarshal(report, sweep) != nil {
		return nil, ErrNoSweep // the next one replaces a damaged report
	}
	return sweep, nil
}

// Sweep makes one now, or returns ErrUnderWay.
func (s *Sweeper) Sweep(ctx context.Context) (*Sweep, error) {
	unlock, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return s.sweep(ctx)
}

// Tend sweeps if no replica has for a day.
func (s *Sweeper) Tend(ctx context.Context, now time.Time) error {
	if due, err := s.isDue(ctx, now); !due {
		return err
	}
	unlock, err := s.lock(ctx)
	if errors.Is(err, ErrUnderWay) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()

	// Another replica may have swept between the first look and the lock.
	if due, err := s.isDue(ctx, now); !due {
		return err
	}
	_, err = s.sweep(ctx)
	return err
}

func (s *Sweeper) isDue(ctx context.Context, now time.Time) (bool, error) {
	if now.Sub(s.started) < settling {
		return false, nil
	}
	last, err := s.Latest(ctx)
	if errors.Is(err, ErrNoSweep) {
		return true, nil
	}
	// A report from far ahead counts as old, so that a clock which was wrong stalls nothing.
	return err == nil && now.Sub(last.StartedAt).Abs() >= period, err
}

func (s *Sweeper) lock(ctx context.Context) (unlock func(), err error) {
	holder := rand.Text()
	if held, err := s.store.HoldSweepLock(ctx, holder, lockHold); err != nil {
		return nil, err
	} else if !held {
		return nil, ErrUnderWay
	}
	return func() {
		_, _ = s.store.HoldSweepLock(context.WithoutCancel(ctx), holder, 0) // if this fails, the lock lapses
	}, nil
}

func (s *Sweeper) sweep(ctx context.Context) (*Sweep, error) {
	sweep, err := s.sample(ctx)
	if err != nil {
		return nil, err
	}
	report, err := json.Marshal(sweep)
	if err != nil {
		return nil, fmt.Errorf("encode the sweep's report: %w", err)
	}
	if err := s.store.SaveSweepReport(ctx, report, reportLife); err != nil {
		return nil, err
	}
	s.log.Info("swept the keyspace", "keys", sweep.Keys, "no_ttl", sweep.NoTTL, "expired_sessions", sweep.ExpiredSessions.Count, "warnings", sweep.Warnings)
	return sweep, nil
}
