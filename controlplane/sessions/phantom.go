package sessions

import (
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"time"

	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/wire"
)

const (
	phantomLife = 2 * time.Minute
	// phantomRecheck has a proxy fetch a new phantom while the old has a minute left.
	phantomRecheck = time.Minute
)

// phantomClaims has an id that is no token.Token, so no check takes a phantom for a token.
type phantomClaims struct {
	Description
	ID       string `json:"jti"`
	Provider string `json:"idp,omitempty"`
}

// AddPhantom signs a live token's identity, for an upstream to get in place of the token.
func (s *Service) AddPhantom(live *wire.Live) error {
	now, identity := time.Now(), live.Identity
	ends := phantomEnd(now, milliseconds(live.RemainingMs))
	claims := phantomClaims{ID: rand.Text(), Provider: identity.Issuer, Description: Description{
		Issuer: s.Issuer, Subject: identity.Subject, Audience: identity.Audience, ClientID: identity.ClientId,
		IssuedAt: now.Unix(), Expires: ends.Unix(), SessionID: identity.SessionId,
		Scope: identity.Scope, Roles: identity.Roles, Username: identity.Username, Plan: identity.Plan, Extensions: identity.Extensions,
	}.asJWT()}
	payload, err := json.Marshal(claims)
	if err != nil {
		return fmt.Errorf("encode a phantom: %w", err)
	}
	live.RemainingMs = min(live.RemainingMs, max(ends.Sub(now).Milliseconds(), 0))
	live.RecheckMs = min(live.RecheckMs, phantomRecheck.Milliseconds())
	identity.Phantom, err = s.Keys.Sign(record.Algorithm_ALGORITHM_ES256, payload)
	return err
}

// phantomEnd is a whole second. It is rounded down, unless that would leave a live token
// with a phantom that is dead on arrival.
func phantomEnd(now time.Time, remaining time.Duration) time.Time {
	const inTransit = 100 * time.Millisecond
	const imprecision = 2 * time.Millisecond // of remaining, which must not gain or lose a second by it
	exact := now.Add(min(remaining, phantomLife))
	ends := exact.Add(imprecision).Truncate(time.Second)
	if ends.Sub(now) < inTransit && exact.Sub(ends) > imprecision {
		return ends.Add(time.Second)
	}
	return ends
}
