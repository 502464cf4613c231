// Package sessions holds the rules of a token's life: how one is made, judged,
// exchanged and ended.
package sessions

import (
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/controlplane/keyring"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/token"
)

const (
	// NoClient is the client_id in the JWT of a session that has none.
	NoClient = "tokengate"
	// RefreshGrace is how long a spent refresh token still gets its successor.
	RefreshGrace = 10 * time.Second
)

// Service is safe for concurrent use.
type Service struct {
	Store  *store.Store
	Keys   *keyring.Ring
	Audit  *audit.Log
	Issuer string
	Lease  time.Duration
	Grace  time.Duration

	ending singleflight.Group
}

// Refusal is an error that is the request's fault. Its text may be shown to the caller.
type Refusal string //nolint:errname // it is an answer, not a failure

func (r Refusal) Error() string { return string(r) }

// IsRefusal reports whether an error is a Refusal.
func IsRefusal(err error) bool {
	_, ok := errors.AsType[Refusal](err)
	return ok
}

// about is how an audit line names a session.
func about(id token.SessionID, claims *record.Claims, more ...slog.Attr) []slog.Attr {
	return append([]slog.Attr{
		slog.String("session_id", id.String()), slog.String("subject", claims.GetSubject()), slog.String("client_id", claims.GetClientId()),
	}, more...)
}

func milliseconds(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

// wholeMillisecond is the time as it will be stored.
func wholeMillisecond() time.Time { return time.UnixMilli(time.Now().UnixMilli()) }
