package store

import (
	"context"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/shared/token"
)

// Register records that an issuer has given out a token, and logs it for the Bloom filters.
// It reports whether that was news.
func (s *Store) Register(ctx context.Context, digest token.Digest, issuer Mark, life time.Duration) (bool, error) {
	replies, err := s.runBatched(ctx, registerToken, scriptCall{
		[]string{s.keys.log(shardOfDigest(digest)), s.keys.registration(digest)},
		withRandomness(Change{Issued, digest.Fingerprint()}.encode(), issuer[:], life.Milliseconds()),
	})
	if err != nil {
		return false, fmt.Errorf("store registration: %w", err)
	}
	return replies[0].Bool()
}

// Registrations returns, for each token, the marks of the issuers that it is registered with.
// A registration only lets the provider be asked, so one that outlasts its token admits nothing.
func (s *Store) Registrations(ctx context.Context, digests []token.Digest) ([][]Mark, error) {
	pipe, replies := commands(), make([]*redis.StringSliceCmd, len(digests))
	for i, digest := range digests {
		replies[i] = pipe.HKeys(ctx, s.keys.registration(digest))
	}
	if err := s.read(ctx, pipe); err != nil {
		return nil, fmt.Errorf("read registrations: %w", err)
	}
	issuers := make([][]Mark, len(digests))
	for i, reply := range replies {
		for _, field := range reply.Val() {
			var issuer Mark
			copy(issuer[:], field)
			issuers[i] = append(issuers[i], issuer)
		}
	}
	return issuers, nil
}

// ScanRegistrations is ScanDigests for registered tokens.
func (s *Store) ScanRegistrations(ctx context.Context, from uint64) (digests []token.Digest, next uint64, err error) {
	keys, next, err := s.scanKeys(ctx, from, "registration:*")
	for _, key := range keys {
		if raw, _ := hex.DecodeString(suffixOf(key)); len(raw) == len(token.Digest{}) {
			digests = append(digests, token.Digest(raw))
		}
	}
	return digests, next, err
}
