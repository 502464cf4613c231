package admin

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/shared/token"
)

const maxReasonSize = 512

// target is what a revocation ends.
type target struct {
	revoke func(context.Context) (sessions.Revocation, error)
	logged slog.Attr
}

func (a *API) revoke(c echo.Context) error {
	var request RevokeRequest
	if err := decode(c, &request); err != nil {
		return err
	}
	target, err := a.targetOf(&request)
	if err != nil {
		return err
	}
	if len(request.Reason) > maxReasonSize {
		return httpapi.BadField("reason", fmt.Sprintf("is over the limit of %d bytes", maxReasonSize))
	}

	// A caller that hangs up still wanted the token dead.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Request().Context()), storeTimeout)
	defer cancel()
	revocation, err := target.revoke(ctx)
	if err != nil {
		a.Log.LogAttrs(ctx, slog.LevelWarn, "a revocation may or may not have been stored", target.logged, callersText("reason", request.Reason))
		return httpapi.StoreDown(err)
	}
	a.Log.LogAttrs(ctx, slog.LevelInfo, "revoked", target.logged, slog.Int("sessions", revocation.Count), callersText("reason", request.Reason))

	if request.Wait == nil || *request.Wait {
		if err := revocation.Wait(c.Request().Context()); err != nil {
			return err
		}
	}
	return httpapi.WriteJSON(c, http.StatusOK, Revocation{Revoked: revocation.Count, EffectiveAt: revocation.EffectiveAt.UTC()})
}

// callersText makes free text fit for the log: a note on a leak may well quote the token.
func callersText(key, text string) slog.Attr {
	return slog.String(key, Redact(text))
}

// targetOf refuses what cannot name a session. Answering "0 revoked" would let a bad
// paste pass for success while the real token lives on.
func (a *API) targetOf(r *RevokeRequest) (target, error) {
	switch {
	case r.Token != "" && r.SessionID+r.Subject == "":
		t, err := token.Parse(strings.TrimSpace(r.Token))
		if err != nil {
			return target{}, httpapi.BadField("token", "is "+err.Error())
		}
		revoke := func(ctx context.Context) (sessions.Revocation, error) { return a.Sessions.RevokeToken(ctx, t) }
		return target{revoke, slog.String("session_id", t.Session.String())}, nil

	case r.SessionID != "" && r.Token+r.Subject == "":
		id, err := token.ParseSessionID(strings.TrimSpace(r.SessionID))
		if err != nil {
			return target{}, httpapi.BadField("session_id", "is "+err.Error())
		}
		revoke := func(ctx context.Context) (sessions.Revocation, error) { return a.Sessions.RevokeSession(ctx, id) }
		return target{revoke, slog.String("session_id", id.String())}, nil

	case r.Subject != "" && r.Token+r.SessionID == "":
		if err := vetSubject(r.Subject); err != nil {
			return target{}, err
		}
		revoke := func(ctx context.Context) (sessions.Revocation, error) {
			return a.Sessions.RevokeSubject(ctx, r.Subject)
		}
		return target{revoke, callersText("subject", r.Subject)}, nil
	}
	return target{}, httpapi.NewProblem(http.StatusBadRequest, `exactly one of "token", "session_id" and "subject" is required`)
}
