package store

import (
	"context"
	"fmt"
	"time"
)

// AppendHistory adds to the list of recent revocations, which keeps its last length entries.
// If a reply is lost, they are added twice.
func (s *Store) AppendHistory(ctx context.Context, entries [][]byte, length int, validity time.Duration) error {
	args := withRandomness(length, validity.Milliseconds())
	for _, entry := range entries {
		args = append(args, entry)
	}
	if err := s.run(ctx, appendHistory, scriptCall{[]string{s.keys.endings()}, args}).Err(); err != nil {
		return fmt.Errorf("store recent revocations: %w", err)
	}
	return nil
}

// History returns that list.
func (s *Store) History(ctx context.Context) ([]string, error) {
	pipe := commands()
	reply := pipe.LRange(ctx, s.keys.endings(), 0, -1)
	if err := s.exec(ctx, pipe); err != nil {
		return nil, fmt.Errorf("read recent revocations: %w", err)
	}
	return reply.Val(), nil
}
