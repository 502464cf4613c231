package store

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/shared/token"
)

// Create stores a live session and logs its token's fingerprint.
func (s *Store) Create(ctx context.Context, session *Session, now time.Time) error {
	claims, err := session.Claims.MarshalVT()
	if err != nil {
		return fmt.Errorf("encode claims: %w", err)
	}
	id, issued := session.ID, Change{Issued, session.Digest.Fingerprint()}
	err = createSession.Run(ctx, s.redis, append(s.subjectKeys(id.Subject), s.keys.spilled(id)),
		withRandomness(issued.encode(), now.UnixMilli(), id.Serial[:], session.Ends.UnixMilli(), session.Digest[:], claims)...).Err()
	if err != nil {
		return fmt.Errorf("store session: %w", err)
	}
	return nil
}

// Revocation is the result of ending sessions.
type Revocation struct {
	Count int // of those that were live
	// Lease is the longest that any replica may have granted without the change.
	Lease time.Duration
}

// RevokeSession ends a session. Given a digest, it does so only if that is the
// digest of the session's token.
func (s *Store) RevokeSession(ctx context.Context, id token.SessionID, digest []byte, now time.Time) (Revocation, error) {
	changed := Change{Changed, sessionDependency(id)}
	return revocation(revokeSession.Run(ctx, s.redis, append(s.subjectKeys(id.Subject), s.keys.spilled(id)),
		withRandomness(changed.encode(), now.UnixMilli(), id.Serial[:], digest)...))
}

// RevokeSubject ends all the sessions that a subject has now.
func (s *Store) RevokeSubject(ctx context.Context, subject token.SubjectTag, now time.Time) (Revocation, error) {
	changed := Change{Changed, subjectDependency(subject)}
	list := s.keys.revoked(subject)
	defer s.sweepLater(ctx, subject, list) // after an error too, as the script may have run
	return revocation(revokeSubject.Run(ctx, s.redis, append(s.subjectKeys(subject), list), withRandomness(changed.encode(), now.UnixMilli())...))
}

// subjectKeys are the keys of sessions.lua.
func (s *Store) subjectKeys(subject token.SubjectTag) []string {
	shard := shardOf(subject)
	return []string{s.keys.log(shard), s.keys.leases(shard), s.keys.subject(subject), s.keys.index(subject)}
}

func revocation(result *redis.Cmd) (Revocation, error) {
	values, err := result.Int64Slice()
	if err != nil {
		return Revocation{}, fmt.Errorf("store revocation: %w", err)
	}
	return Revocation{Count: int(values[0]), Lease: time.Duration(values[1]) * time.Millisecond}, nil
}
