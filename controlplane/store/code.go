package store

import (
	"context"
	"fmt"
	"time"

	"github.com/tokengate/tokengate/controlplane/store/record"
)

const (
	// CodeLife is how long an authorization code may be redeemed.
	CodeLife = time.Minute
	// codeMemory is how long a replay of one is recognised.
	codeMemory = 10 * time.Minute
)

// SaveCode stores what an authorization code grants, or returns ErrBlocked.
func (s *Store) SaveCode(ctx context.Context, code TokenRef, grant *record.Grant, now time.Time) error {
	raw, err := grant.MarshalVT()
	if err != nil {
		return fmt.Errorf("encode grant: %w", err)
	}
	subject := code.Session.Subject
	keys := []string{s.keys.code(code), s.keys.standing(subject), s.keys.counters(shardOf(subject))}
	saved, err := s.run(ctx, saveCode, scriptCall{keys, withRandomness(now.UnixMilli(), raw, codeMemory.Milliseconds())}).Bool()
	switch {
	case err != nil:
		return fmt.Errorf("store code: %w", err)
	case !saved:
		return ErrBlocked
	}
	return nil
}

// LoadCode returns what a code grants, or nil. Create spends it.
func (s *Store) LoadCode(ctx context.Context, code TokenRef) (grant *record.Grant, spent bool, err error) {
	pipe := commands()
	reply := pipe.Get(ctx, s.keys.code(code))
	if err := s.read(ctx, pipe); err != nil {
		return nil, false, fmt.Errorf("read code: %w", err)
	}
	const birthSize = 6
	raw := []byte(reply.Val())
	if len(raw) < birthSize {
		return nil, false, nil
	}
	grant = new(record.Grant)
	if err := grant.UnmarshalVT(raw[birthSize:]); err != nil {
		return nil, false, fmt.Errorf("decode grant: %w", err)
	}
	return grant, read48(raw) == 0, nil
}
