package store

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/shared/token"
)

// LookupState is what the cache has on a token of an introspected issuer.
type LookupState struct {
	ID      token.Digest
	Answer  string // sealed; empty for none
	Failure string // different for each call that fails; empty if none has lately
	Running bool
}

// ReadLookups returns one state for each id, in one round trip.
func (c *Cache) ReadLookups(ctx context.Context, ids []token.Digest) ([]LookupState, error) {
	ctx, cancel := context.WithTimeout(ctx, cacheTimeout)
	defer cancel()
	pipe, replies := commands(), make([]*redis.SliceCmd, len(ids))
	for i, id := range ids {
		answer, failure, lock := c.keys.lookup(id)
		replies[i] = pipe.MGet(ctx, answer, failure, lock)
	}
	if err := c.read(ctx, pipe); err != nil {
		return nil, fmt.Errorf("read providers' answers: %w", err)
	}
	states := make([]LookupState, len(ids))
	for i, reply := range replies {
		states[i] = LookupState{ids[i], textAt(reply, 0), textAt(reply, 1), textAt(reply, 2) != ""}
	}
	return states, nil
}

// Lookup is the right to ask a provider about a token.
type Lookup struct{ claim }

// ClaimLookups returns one Lookup for each state. It is nil if another is under way, or has
// been answered since the state was read. A full Redis refuses all but known tokens, whose
// new answers only replace their old ones.
func (c *Cache) ClaimLookups(ctx context.Context, seen []LookupState, known bool) ([]*Lookup, error) {
	ctx, cancel := context.WithTimeout(ctx, cacheTimeout)
	defer cancel()
	lookups, calls := make([]*Lookup, len(seen)), make([]scriptCall, len(seen))
	for i, state := range seen {
		answer, _, lock := c.keys.lookup(state.ID)
		lookups[i] = &Lookup{c.newClaim(state.ID, lock)}
		calls[i] = lookups[i].take(answer, state.Answer)
	}
	script := claimNewWork
	if known {
		script = claimWork
	}
	replies, err := c.runBatched(ctx, script, calls...)
	if err != nil {
		return nil, fmt.Errorf("lock lookups: %w", err)
	}
	for i, reply := range replies {
		if taken, _ := reply.Bool(); !taken {
			lookups[i] = nil
		}
	}
	return lookups, nil
}

// Finish stores the provider's answer.
func (l *Lookup) Finish(ctx context.Context, sealed []byte, life time.Duration) error {
	return l.finishLookup(ctx, l.id, l.holder, sealed, life)
}

// Fail leaves a mark for those who wait for the answer. Any earlier answer stays.
func (l *Lookup) Fail(ctx context.Context, life time.Duration) error {
	return l.finishLookup(ctx, l.id, l.holder, nil, life)
}

// ReplaceAnswer stores an answer with no lock, and voids any lookup that is under way.
func (c *Cache) ReplaceAnswer(ctx context.Context, id token.Digest, sealed []byte, life time.Duration) error {
	return c.finishLookup(ctx, id, "", sealed, life)
}

func (c *connection) finishLookup(ctx context.Context, id token.Digest, holder string, sealed []byte, life time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, cacheTimeout)
	defer cancel()
	answer, failure, lock := c.keys.lookup(id)
	call := scriptCall{[]string{answer, failure, lock}, withRandomness(holder, sealed, life.Milliseconds())}
	if _, err := c.runBatched(ctx, finishLookup, call); err != nil {
		return fmt.Errorf("store a provider's answer: %w", err)
	}
	return nil
}
