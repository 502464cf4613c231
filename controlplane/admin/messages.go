package admin

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// IssueRequest is the body of POST /v1/sessions.
type IssueRequest struct {
	Subject    string         `json:"subject"`
	Username   string         `json:"username,omitempty"`
	ClientID   string         `json:"client_id,omitempty"`
	Scope      string         `json:"scope,omitempty"`
	Roles      []string       `json:"roles,omitempty"`
	Audience   []string       `json:"audience,omitempty"`
	Device     string         `json:"device,omitempty"`
	Name       string         `json:"name,omitempty"`
	Plan       string         `json:"plan,omitempty"`
	Extensions jsontext.Value `json:"extensions,omitzero"`
	Format     string         `json:"format,omitempty"`
	AccessTTL  string         `json:"access_ttl,omitempty"`
}

// Issued is its answer.
type Issued struct {
	SessionID   string `json:"session_id"`
	AccessToken string `json:"access_token"`
	TokenType   string `json:"token_type"`
	ExpiresIn   int64  `json:"expires_in"` // seconds, rounded down
}

// RevokeRequest is the body of POST /v1/revocations. It names one target.
type RevokeRequest struct {
	Token     string `json:"token,omitempty"`
	SessionID string `json:"session_id,omitempty"`
	Subject   string `json:"subject,omitempty"`
	Wait      *bool  `json:"wait,omitzero"` // true unless given
	Reason    string `json:"reason,omitempty"`
}

// Revocation is its answer.
type Revocation struct {
	Revoked     int       `json:"revoked"`
	EffectiveAt time.Time `json:"effective_at"`
}

// SessionPage is the answer of GET /v1/sessions.
type SessionPage struct {
	Sessions []Session `json:"sessions"`
	Next     string    `json:"next"` // empty on the last page
	Total    *int      `json:"total,omitzero"`
}

// Session is a live session as a list shows it.
type Session struct {
	SessionID  string         `json:"session_id"`
	Subject    string         `json:"subject"`
	Username   string         `json:"username,omitempty"`
	ClientID   string         `json:"client_id,omitempty"`
	Scope      string         `json:"scope,omitempty"`
	Roles      []string       `json:"roles,omitempty"`
	Audience   []string       `json:"audience,omitempty"`
	Device     string         `json:"device,omitempty"`
	Name       string         `json:"name,omitempty"`
	Plan       string         `json:"plan,omitempty"`
	Extensions jsontext.Value `json:"extensions,omitzero"`
	IssuedAt   time.Time      `json:"issued_at"`
	ExpiresAt  time.Time      `json:"expires_at"`
}
