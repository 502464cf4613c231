package sessions

import (
	"cmp"
	"encoding/json/jsontext"
	"time"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
)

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

// Audience returns whom a session's tokens are for. A JWT must name someone (RFC 9068).
func (s *Service) Audience(claims *record.Claims) []string {
	if len(claims.Audience) == 0 && claims.Terms.GetFormat() == record.Format_FORMAT_JWT {
		return []string{s.Issuer}
	}
	return claims.Audience
}

// asJWT fills in the claims that RFC 9068 requires and a session may lack.
func (d Description) asJWT() Description {
	d.ClientID = cmp.Or(d.ClientID, NoClient)
	if len(d.Audience) == 0 {
		d.Audience = []string{d.Issuer}
	}
	return d
}
