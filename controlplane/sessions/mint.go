package sessions

import (
	"cmp"
	"crypto/rand"
	"encoding/json/jsontext"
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
	described := s.Describe(session, scope, now, tokens.AccessEnds)
	described.ClientID, described.Audience = cmp.Or(described.ClientID, NoClient), s.Audience(session.Claims)
	claims, err := json.Marshal(described)
	if err != nil {
		return Tokens{}, fmt.Errorf("encode claims: %w", err)
	}
	claims[0] = ',' // they follow the id
	id := s.newToken(token.JWT, session.ID, tokens.AccessEnds, claims)
	tokens.Access, err = s.Keys.Sign(session.Claims.Terms.Algorithm, id.Payload(claims))
	return tokens, err
}

// Audience returns whom a session's tokens are for. A JWT must name someone (RFC 9068).
func (s *Service) Audience(claims *record.Claims) []string {
	if len(claims.Audience) == 0 && claims.Terms.GetFormat() == record.Format_FORMAT_JWT {
		return []string{s.Issuer}
	}
	return claims.Audience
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

// Description is a token's claims under their names in RFC 9068 and RFC 7662.
type Description struct {
	Issuer     string         `json:"iss"`
	Subject    string         `json:"sub"`
	Audience   []string       `json:"aud,omitempty"`
	ClientID   string         `json:"client_id,omitempty"`
	IssuedAt   int64          `json:"iat,omitzero"`
	Expires    int64          `json:"exp"`
	SessionID  string         `json:"sid,omitempty"`
	Scope      string         `json:"scope,omitempty"`
	Roles      []string       `json:"roles,omitempty"`
	Username   string         `json:"username,omitempty"`
	Plan       string         `json:"plan,omitempty"`
	Extensions jsontext.Value `json:"ext,omitempty"`
}

// Describe takes a zero time for an issue time that is not known.
func (s *Service) Describe(session *store.Session, scope string, issued, ends time.Time) Description {
	claims := session.Claims
	return Description{
		Issuer: s.Issuer, Subject: claims.Subject, Audience: claims.Audience, ClientID: claims.ClientId,
		IssuedAt: max(issued.Unix(), 0), Expires: ends.Unix(), SessionID: session.ID.String(),
		Scope: scope, Roles: claims.Roles, Username: claims.Username, Plan: claims.Plan, Extensions: claims.Extensions,
	}
}
