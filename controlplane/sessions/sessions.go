// Package sessions holds the rules of a token's life: how one is made, judged and ended.
package sessions

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/token"
)

// Service is safe for concurrent use.
type Service struct {
	store   *store.Store
	secrets secrets
	lease   time.Duration
}

// New returns a service that signs tokens with the first secret and accepts them all.
func New(s *store.Store, secrets []string, lease time.Duration) *Service {
	return &Service{store: s, secrets: newSecrets(secrets), lease: lease}
}

// Issue starts a session. Once it returns, every proxy accepts the token.
func (s *Service) Issue(ctx context.Context, claims *record.Claims, life time.Duration) (token.Token, error) {
	now := time.Now()
	ends := now.Add(life)
	claims.IssuedUnixMs = now.UnixMilli()

	t := token.Token{Session: token.SessionID{Subject: token.TagOf(claims.Subject)}, Expiry: ends.UnixMilli()}
	rand.Read(t.Session.Serial[:])
	rand.Read(t.Random[:])
	s.secrets.sign(&t)

	session := &store.Session{ID: t.Session, Ends: ends, Digest: token.DigestOf(t.String()), Claims: claims}
	if err := s.store.Create(ctx, session, now); err != nil {
		return token.Token{}, err
	}
	return t, nil
}
