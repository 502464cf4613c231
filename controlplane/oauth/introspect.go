package oauth

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
)

// Introspection is from RFC 7662, section 2.2.
type Introspection struct {
	Active    bool   `json:"active"`
	TokenType string `json:"token_type,omitempty"` // of an access token
	*sessions.Description
}

func (a *API) introspect(c *echo.Context) error {
	return a.serve(c, func(ctx context.Context, r *call) error {
		if r.client == nil || r.client.Public {
			return unauthenticated("only a client with a secret may introspect")
		}
		if err := r.require("token"); err != nil {
			return err
		}
		verdict, err := a.Sessions.Inspect(ctx, r.form.Get("token"))
		if err != nil {
			return explain(err, serverError)
		}

		answer := new(Introspection)
		// A resource server is never told that a refresh token is active, lest it take it for access.
		isAccess := verdict.Token.Kind.GivesAccess()
		if verdict.Live() && (verdict.Session.Claims.ClientId == r.client.Id || r.client.Introspect && isAccess) {
			if err := a.Sessions.Use(ctx, verdict); err != nil {
				return explain(err, serverError)
			}
			answer.Active, answer.Description = true, new(a.Sessions.Describe(verdict.Session, verdict.Scope, verdict.Issued(), verdict.Expires()))
			if isAccess {
				answer.TokenType = "Bearer"
			}
		}
		return httpapi.WriteJSON(c, http.StatusOK, answer)
	})
}
