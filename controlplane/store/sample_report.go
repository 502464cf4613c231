package store

import (
	"context"
	"fmt"
	"time"
)

// SweepReport returns the report of the last sweep of the keyspace. It is empty if there is none.
func (s *Store) SweepReport(ctx context.Context) ([]byte, error) {
	pipe := commands()
	report := pipe.Get(ctx, s.keys.sweepReport())
	if err := s.read(ctx, pipe); err != nil {
		return nil, fmt.Errorf("read the sweep's report: %w", err)
	}
	return []byte(report.Val()), nil
}

// SaveSweepReport replaces the report. It works on a full Redis, which is when one is wanted.
func (s *Store) SaveSweepReport(ctx context.Context, report []byte, validity time.Duration) error {
	if err := s.run(ctx, saveReport, scriptCall{[]string{s.keys.sweepReport()}, withRandomness(report, validity.Milliseconds())}).Err(); err != nil {
		return fmt.Errorf("store the sweep's report: %w", err)
	}
	return nil
}

// HoldSweepLock is HoldSnapshotLock for the sweep, and works on a full Redis.
func (s *Store) HoldSweepLock(ctx context.Context, holder string, hold time.Duration) (bool, error) {
	held, err := s.run(ctx, holdSweepLock, scriptCall{[]string{s.keys.sweepLock()}, []any{holder, hold.Milliseconds()}}).Bool()
	if err != nil {
		return false, fmt.Errorf("lock the sweep: %w", err)
	}
	return held, nil
}
