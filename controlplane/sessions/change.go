package sessions

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/token"
)

// MaxClaimsSize is the most that a caller's claims may take, as protobuf.
const MaxClaimsSize = 2 << 10

// ErrTooLarge means that a change would take a session's claims past MaxClaimsSize.
const ErrTooLarge Refusal = "the change would take a session's claims over the limit of 2048 bytes"

// ClaimsSize leaves out what tokengate adds.
func ClaimsSize(claims *record.Claims) int {
	return claims.SizeVT() - (&record.Claims{IssuedUnixMs: claims.IssuedUnixMs, Terms: claims.Terms, Delegated: claims.Delegated, FirstScope: claims.FirstScope, Revision: claims.Revision}).SizeVT()
}

// Change is new values for claims. Those that are nil stay as they are.
type Change struct {
	Roles       *[]string
	Scope, Plan *string
}

func (c *Change) apply(claims *record.Claims) {
	if c.Roles != nil {
		claims.Roles = *c.Roles
	}
	if c.Scope != nil {
		rescope(claims, *c.Scope)
	}
	if c.Plan != nil {
		claims.Plan = *c.Plan
	}
}

func (c *Change) details() (details []slog.Attr) {
	if c.Roles != nil {
		details = append(details, audit.List("new_roles", *c.Roles))
	}
	if c.Scope != nil {
		details = append(details, audit.List("new_scope", strings.Fields(*c.Scope)))
	}
	if c.Plan != nil {
		details = append(details, audit.List("new_plan", []string{*c.Plan}))
	}
	return details
}

// Change alters the claims of every session that a subject has now.
func (s *Service) Change(ctx context.Context, subject string, change Change, why string) (Revocation, error) {
	tag, now := token.TagOf(subject), time.Now()
	// A dry run, so that a refusal leaves every session as it was.
	err := s.Store.EachLive(ctx, tag, now, func(session *store.Session) error {
		if change.apply(session.Claims); ClaimsSize(session.Claims) > MaxClaimsSize {
			return ErrTooLarge
		}
		return nil
	})
	if err != nil {
		return Revocation{}, err
	}

	var stored store.Revocation
	// An unused authorization code would bring the old values back.
	if err = s.Store.Fence(ctx, tag, 0, now); err == nil {
		stored, err = s.Store.Rewrite(ctx, tag, change.apply, now)
	}
	return s.counted(ctx, audit.Change, stored, err, append(change.details(), slog.String("subject", subject), slog.String("reason", why))...)
}
