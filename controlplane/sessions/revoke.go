package sessions

import (
	"context"
	"time"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/shared/token"
)

// Revocation is a stored revocation that proxies may not have heard of yet.
type Revocation struct {
	Count       int       // of the sessions that were live
	EffectiveAt time.Time // from then on, no proxy admits them
}

// Wait returns once the revocation holds everywhere.
func (r Revocation) Wait(ctx context.Context) error {
	select {
	case <-time.After(time.Until(r.EffectiveAt)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// RevokeToken ends the session that a token belongs to. It needs no secret, so it
// works on a token whose secret this replica lacks.
func (s *Service) RevokeToken(ctx context.Context, t token.Token) (Revocation, error) {
	digest := token.DigestOf(t.String())
	return s.outlastLeases(s.store.RevokeSession(ctx, t.Session, digest[:], time.Now()))
}

// RevokeSession ends a session.
func (s *Service) RevokeSession(ctx context.Context, id token.SessionID) (Revocation, error) {
	return s.outlastLeases(s.store.RevokeSession(ctx, id, nil, time.Now()))
}

// RevokeSubject ends every session that a subject has now.
func (s *Service) RevokeSubject(ctx context.Context, subject string) (Revocation, error) {
	return s.outlastLeases(s.store.RevokeSubject(ctx, token.TagOf(subject), time.Now()))
}

// outlastLeases dates a revocation. A sync that missed it was sent before it was
// stored, so that sync's lease is over one lease from now. This holds when nothing
// was found too: another revoke may have got there first and still be waiting.
func (s *Service) outlastLeases(stored store.Revocation, err error) (Revocation, error) {
	if err != nil {
		return Revocation{}, err
	}
	lease := max(stored.Lease, s.lease)
	// The margin is for a proxy whose clock runs slow.
	margin := lease/25 + 5*time.Millisecond
	return Revocation{Count: stored.Count, EffectiveAt: time.Now().Add(lease + margin)}, nil
}
