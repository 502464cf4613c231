package store

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/token"
)

// KeyState is how an outside issuer's key set stands.
type KeyState struct {
	*record.KeyStatus // empty if none is stored
	Fetching          bool

	raw string
}

func keyStateOf(reply *redis.SliceCmd) KeyState {
	state := KeyState{KeyStatus: new(record.KeyStatus), raw: textAt(reply, 0), Fetching: textAt(reply, 1) != ""}
	if state.UnmarshalVT([]byte(state.raw)) != nil {
		state.Reset() // as good as none: the next fetch replaces it
	}
	return state
}

// KeySet returns a sealed key set, which is empty if there is none, and its state at that moment.
func (s *Store) KeySet(ctx context.Context, id token.Digest) (sealed []byte, state KeyState, err error) {
	set, status, lock := s.keys.jwks(id)
	pipe := commands()
	reply := pipe.MGet(ctx, status, lock, set)
	if err := s.read(ctx, pipe); err != nil {
		return nil, state, fmt.Errorf("read an issuer's keys: %w", err)
	}
	return []byte(textAt(reply, 2)), keyStateOf(reply), nil
}

// Fetch is the right to fetch a key set.
type Fetch struct{ claim }

// ClaimFetch returns nil if another fetch is under way, or has ended since the state was read.
func (s *Store) ClaimFetch(ctx context.Context, id token.Digest, seen KeyState) (*Fetch, error) {
	_, status, lock := s.keys.jwks(id)
	f := &Fetch{s.newClaim(id, lock)}
	switch taken, err := s.run(ctx, claimWork, f.take(status, seen.raw)).Bool(); {
	case err != nil:
		return nil, fmt.Errorf("lock an issuer's keys: %w", err)
	case !taken:
		return nil, nil
	}
	return f, nil
}

// Finish stores a status and, unless it is empty, a new set. In the same step it logs the
// marks of what may no longer be trusted.
func (f *Fetch) Finish(ctx context.Context, status *record.KeyStatus, sealed []byte, withdrawn []Mark, life time.Duration) error {
	raw, err := status.MarshalVT()
	if err != nil {
		return fmt.Errorf("encode the status of keys: %w", err)
	}
	args := withRandomness(f.holder, sealed, raw, life.Milliseconds())
	for _, mark := range withdrawn {
		args = append(args, mark.changed())
	}
	setKey, statusKey, _ := f.keys.jwks(f.id)
	keys := []string{f.keys.log(shardOfDigest(f.id)), setKey, statusKey, f.lock}
	if err := f.run(ctx, finishFetch, scriptCall{keys, args}).Err(); err != nil {
		return fmt.Errorf("store an issuer's keys: %w", err)
	}
	return nil
}
