package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/controlplane/store/record"
)

// SnapshotInfo describes the stored Bloom snapshot. It is empty if there is none.
func (s *Store) SnapshotInfo(ctx context.Context) (*record.Snapshot, error) {
	raw, err := s.snapshotField(ctx, "info")
	if err != nil {
		return nil, err
	}
	info := new(record.Snapshot)
	if info.UnmarshalVT(raw) != nil {
		info.Reset() // as good as none: the next rebuild replaces it
	}
	return info, nil
}

// Snapshot returns the stored Bloom snapshot. It is empty if there is none.
func (s *Store) Snapshot(ctx context.Context) ([]byte, error) {
	return s.snapshotField(ctx, "bytes")
}

func (s *Store) snapshotField(ctx context.Context, field string) ([]byte, error) {
	pipe := commands()
	reply := pipe.HGet(ctx, s.keys.snapshot(), field)
	if err := s.exec(ctx, pipe); err != nil && !errors.Is(err, redis.Nil) {
		return nil, fmt.Errorf("read snapshot: %w", err)
	}
	return []byte(reply.Val()), nil
}

// SaveSnapshot replaces the stored Bloom snapshot.
func (s *Store) SaveSnapshot(ctx context.Context, info *record.Snapshot, snapshot []byte, validity time.Duration) error {
	raw, err := info.MarshalVT()
	if err == nil {
		err = s.run(ctx, saveSnapshot, scriptCall{[]string{s.keys.snapshot()}, withRandomness(raw, snapshot, validity.Milliseconds())}).Err()
	}
	if err != nil {
		return fmt.Errorf("store snapshot: %w", err)
	}
	return nil
}

// HoldSnapshotLock takes or extends the lock on the snapshot until hold from now;
// a hold of zero releases it. It reports false if another holder has it.
func (s *Store) HoldSnapshotLock(ctx context.Context, holder string, hold time.Duration) (bool, error) {
	held, err := s.run(ctx, holdLock, scriptCall{[]string{s.keys.snapshotLock()}, []any{holder, hold.Milliseconds()}}).Bool()
	if err != nil {
		return false, fmt.Errorf("lock snapshot: %w", err)
	}
	return held, nil
}
