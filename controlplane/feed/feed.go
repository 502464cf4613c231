// Package feed tells filters what has changed, and grants their leases.
//
// A lease is safe because of two things that happen before it is granted: Redis
// is told its length, so that every replica's revokes wait for it, and the log is
// read to its tail by a read that began after the sync arrived.
package feed

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/internal/elapsed"
	"github.com/tokengate/tokengate/internal/fresh"
)

const (
	// pageSize is the most entries of one shard in one read.
	pageSize = 1024
	// readTimeout frees the syncs that queue behind a read of a silent Redis.
	readTimeout = 700 * time.Millisecond

	// Leases are granted only within announceEvery of an announcement, which
	// holds for announceHold beyond the lease's own length.
	announceEvery = 2 * time.Second
	announceHold  = 10 * time.Second
)

// Feed follows the change log for one replica. It is safe for concurrent use.
type Feed struct {
	store *store.Store
	lease time.Duration
	log   *slog.Logger
	reads *fresh.Work[*Recent]

	began    time.Time
	lastRead atomic.Int64 // since began

	// Owned by the read under way.
	recent    Recent
	announced time.Time
	memory    memory
}

// New returns a feed that grants leases of the given length. From then on the store
// serves no call from a Redis that has lost a revocation which the feed has read.
func New(s *store.Store, lease time.Duration, log *slog.Logger) *Feed {
	f := &Feed{lease: lease, log: log, began: time.Now()}
	f.reads, f.store = fresh.New(f.refresh), s.Guard(f.Follow)
	return f
}

// Recent returns the end of the log, as of some moment during the call.
func (f *Feed) Recent(ctx context.Context) (*Recent, error) { return f.reads.Do(ctx) }

// Follow reads the log for the sake of the revocations in it.
func (f *Feed) Follow(ctx context.Context) error {
	_, err := f.Recent(ctx)
	return err
}

// FollowEvery is how often Follow must be called to have read a revocation before its revoke returns.
func (f *Feed) FollowEvery() time.Duration {
	return min(max(f.lease/2, 20*time.Millisecond), time.Second)
}

// Age is the time since the log was last read, or else since the feed was made.
func (f *Feed) Age() time.Duration {
	lastRead := time.Duration(f.lastRead.Load())
	return time.Since(f.began) - lastRead
}

func (f *Feed) refresh(ctx context.Context) (*Recent, error) {
	era := f.store.Era()
	if err := f.readLog(ctx); err != nil {
		return nil, err
	}
	if err := f.remember(ctx, era); err != nil {
		return nil, err
	}
	f.lastRead.Store(int64(time.Since(f.began)))
	return new(f.recent), nil
}

var errNoLog = errors.New("a change log vanished as it was being read")

func (f *Feed) readLog(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	continues, err := f.readTails(ctx)
	if err != nil || continues {
		return err
	}
	// Redis may have lost data, and the announcement with it.
	f.announced = time.Time{}
	if _, err := f.readTails(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(f.recent[:], func(run store.Run) bool { return len(run) == 0 }) {
		return errNoLog
	}
	return nil
}

func (f *Feed) readTails(ctx context.Context) (continues bool, err error) {
	if elapsed.Since(f.announced) > announceEvery {
		now := time.Now()
		if err := f.store.OpenLogs(ctx, f.lease, f.lease+announceHold); err != nil {
			return false, err
		}
		f.announced = now
	}
	runs, err := f.store.ReadTails(ctx, f.recent.Tail(), pageSize)
	if err != nil {
		return false, err
	}
	return f.recent.extend(&runs), nil
}
