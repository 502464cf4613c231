package admin

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/shared/token"
)

// InspectRequest is the body of POST /v1/inspections.
type InspectRequest struct {
	Token  string `json:"token"`
	Issuer string `json:"issuer,omitempty"` // any that could take the token, unless given
}

// Inspection is its answer.
type Inspection struct {
	State          string    `json:"state"`            // "active" or "inactive"
	Reason         string    `json:"reason,omitempty"` // as a proxy would give it
	TokenUse       string    `json:"token_use,omitempty"`
	TokenExpiresAt time.Time `json:"token_expires_at,omitzero"`
	SessionID      string    `json:"session_id,omitempty"`
	*Session                 // while its claims are stored

	// Of an outside token.
	Issuer string `json:"issuer,omitempty"`
	JTI    string `json:"jti,omitempty"`
	SID    string `json:"sid,omitempty"`
	Hint   string `json:"hint,omitempty"`
}

func (a *API) inspect(ctx context.Context, c *echo.Context) error {
	var request InspectRequest
	if err := decode(c, &request); err != nil {
		return err
	}
	text := strings.TrimSpace(request.Token)
	if text == "" {
		return httpapi.BadField("token", "is required")
	}
	if IsOutside(request.Issuer) || a.takesForOutside(text, request.Issuer) {
		return a.inspectOutside(ctx, c, text, request.Issuer)
	}
	verdict, err := a.Sessions.Inspect(ctx, text)
	if err != nil {
		return problem(err)
	}

	answer := &Inspection{State: "inactive", Reason: verdict.Refusal.String()}
	if verdict.Token != (token.Token{}) {
		answer.SessionID, answer.TokenExpiresAt, answer.TokenUse = verdict.Token.Session.String(), verdict.Expires().UTC(), "refresh"
		if verdict.Token.Kind.GivesAccess() {
			answer.TokenUse = "access"
		}
	}
	if verdict.Session != nil && verdict.Session.Claims != nil {
		answer.Session = show(verdict.Session)
	}
	if verdict.Live() {
		answer.State, answer.Scope = "active", verdict.Scope
	}
	return httpapi.WriteJSON(c, http.StatusOK, answer)
}
