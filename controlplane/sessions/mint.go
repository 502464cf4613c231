package sessions

import (
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"time"

	"github.com/tokengate/tokengate/controlplane/keyring"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/token"
)

// Tokens is what a login or a refresh gives.
type Tokens struct {
	Session    token.SessionID
	Access     string
	AccessEnds time.Time
	ExpiresIn  int64 // whole seconds
	Refresh    string
	Scope      string
}

// mint makes a session's next tokens. Neither outlasts it.
func (s *Service) mint(session *store.Session, scope string, accessLife time.Duration, refreshable bool, now time.Time) (Tokens, error) {
	ends := now.Add(accessLife)
	if ends.After(session.Ends) {
		ends = session.Ends
	}
	tokens := Tokens{Session: session.ID, AccessEnds: ends, ExpiresIn: int64(ends.Sub(now) / time.Second), Scope: scope}
	if refreshable {
		tokens.Refresh = s.newToken(token.Refresh, session.ID, session.Ends, nil).String()
	}
	if session.Claims.Terms.GetFormat() != record.Format_FORMAT_JWT {
		tokens.Access = s.newToken(token.Opaque, session.ID, ends, nil).String()
		return tokens, nil
	}

	// A JWT counts in seconds, and proxies must not admit it past its "exp".
	tokens.AccessEnds = ends.Truncate(time.Second)
	claims, err := json.Marshal(s.Describe(session, scope, now, tokens.AccessEnds).asJWT())
	if err != nil {
		return Tokens{}, fmt.Errorf("encode claims: %w", err)
	}
	claims[0] = ',' // they follow the id
	id := s.newToken(token.JWT, session.ID, tokens.AccessEnds, claims)
	tokens.Access, err = s.Keys.Sign(session.Claims.Terms.Algorithm, id.Payload(claims))
	return tokens, err
}

// newToken covers a JWT's other claims with the MAC too, so that a check needs no
// signature, and an id read from a log is good for nothing.
func (s *Service) newToken(kind token.Kind, session token.SessionID, ends time.Time, otherClaims []byte) token.Token {
	t := token.Token{Kind: kind, Session: session, Expiry: ends.UnixMilli()}
	rand.Read(t.Random[:])
	t.MAC = s.Keys.MAC(append(t.Signed(), otherClaims...))
	return t
}

// prove says whether tokengate made a token, whatever has become of it since.
func (s *Service) prove(t token.Token, text string) keyring.Proof {
	signed := t.Signed()
	if t.Kind == token.JWT {
		signed = append(signed, token.OtherClaims(text)...)
	}
	return s.Keys.Prove(signed, t.MAC)
}
