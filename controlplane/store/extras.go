package store

import (
	"context"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/shared/token"
)

// Extra is what is stored of an access token other than its session's main one: an
// earlier one, or one with a narrower scope.
type Extra struct {
	Found bool
	Scope string // what it was narrowed to, if it was
}

// LoadExtras returns one Extra for each token.
func (s *Store) LoadExtras(ctx context.Context, tokens []TokenRef) ([]Extra, error) {
	keys := make([]string, len(tokens))
	for i, t := range tokens {
		keys[i] = s.keys.extras(t.Session)
	}
	sets, err := s.readExtras(ctx, keys)
	if err != nil {
		return nil, err
	}
	extras := make([]Extra, len(tokens))
	for i, t := range tokens {
		for _, member := range sets[keys[i]].Val() {
			if scope, found := strings.CutPrefix(member, string(t.Digest[:])); found {
				extras[i] = Extra{true, scope}
			}
		}
	}
	return extras, nil
}

// ScanExtras is ScanDigests for Extras.
func (s *Store) ScanExtras(ctx context.Context, from uint64) (digests []token.Digest, next uint64, err error) {
	keys, next, err := s.scanKeys(ctx, from, "access:*")
	if err != nil {
		return nil, 0, err
	}
	sets, err := s.readExtras(ctx, keys)
	for _, set := range sets {
		for _, member := range set.Val() {
			var digest token.Digest
			copy(digest[:], member)
			digests = append(digests, digest)
		}
	}
	return digests, next, err
}

func (s *Store) readExtras(ctx context.Context, keys []string) (map[string]*redis.StringSliceCmd, error) {
	pipe, sets := commands(), map[string]*redis.StringSliceCmd{}
	for _, key := range keys {
		if sets[key] == nil {
			sets[key] = pipe.ZRange(ctx, key, 0, -1)
		}
	}
	if err := s.read(ctx, pipe); err != nil {
		return nil, fmt.Errorf("read earlier tokens: %w", err)
	}
	return sets, nil
}
