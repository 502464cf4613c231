package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const snapshotLock = namespace + "bloom:{all}:lock"

// A rebuilder is a replica whose snapshot is marked as full. It rebuilds whenever it can have
// the lock, and gives up when it loses it, so turns need not wait for a rebuild's end.
type rebuilder struct {
	*tokengate
	sessions *population
	edition  int64 // of the full snapshot
}

func (l *lab) startRebuilder(ctx context.Context) (*rebuilder, error) {
	sessions, err := l.startPopulation(ctx)
	if err != nil {
		return nil, err
	}
	if err := sessions.growTo(ctx, min(l.sessions, rebuildSessions)); err != nil {
		return nil, err
	}
	r := &rebuilder{sessions: sessions}
	if r.tokengate, err = l.startReplica(ctx, sessions.store, sessions.keys); err != nil {
		return nil, err
	}
	if err := r.awaitSnapshot(ctx, 0); err != nil {
		return nil, err
	}
	stored := sessions.rules.Store
	_, sweepErr := stored.HoldSweepLock(ctx, "bench", time.Hour) // the daily sweep scans too
	info, infoErr := stored.SnapshotInfo(ctx)
	snapshot, err := stored.Snapshot(ctx)
	if err := errors.Join(sweepErr, infoErr, err, r.halt(ctx)); err != nil {
		return nil, err
	}
	r.edition, info.Room = info.Edition, -1
	return r, stored.SaveSnapshot(ctx, info, snapshot, time.Hour)
}

// halt takes the lock, and waits until the replica has noticed.
func (r *rebuilder) halt(ctx context.Context) error {
	err := r.sessions.Set(ctx, snapshotLock, "bench", 0).Err()
	time.Sleep(time.Second)
	return err
}

// begin returns once the replica has taken the lock.
func (r *rebuilder) begin(ctx context.Context) error {
	if err := r.sessions.Del(ctx, snapshotLock).Err(); err != nil {
		return err
	}
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if held, err := r.sessions.Exists(ctx, snapshotLock).Result(); err != nil || held > 0 {
			return err
		}
	}
	return errors.New("the replica began no rebuild")
}

// around takes a turn within a rebuild or with none, and fails unless Redis shows that it was so.
func (r *rebuilder) around(ctx context.Context, rebuilding bool, measure turn) (sample, error) {
	if rebuilding {
		if err := r.begin(ctx); err != nil {
			return sample{}, err
		}
	}
	before, beforeErr := timesCalled(ctx, r.sessions.Client, "scan")
	result, err := measure()
	after, afterErr := timesCalled(ctx, r.sessions.Client, "scan")
	// A replica that offered no snapshot would not rest. This would then wait for the next edition.
	offerErr := r.awaitSnapshot(ctx, 0)
	held, lockErr := r.sessions.Exists(ctx, snapshotLock).Result()
	info, infoErr := r.sessions.rules.Store.SnapshotInfo(ctx)
	switch err := errors.Join(err, beforeErr, afterErr, offerErr, lockErr, infoErr); {
	case err != nil:
		return sample{}, err
	case held == 0 || info.Edition != r.edition:
		return sample{}, errors.New("the rebuild ended before the turn did: use fewer -seconds or more -sessions")
	case rebuilding != (after > before):
		return sample{}, fmt.Errorf("the turn saw %d scans of Redis", after-before)
	case rebuilding:
		return result, r.halt(ctx)
	}
	return result, nil
}
