package admin

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/claim"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/logins"
	"github.com/tokengate/tokengate/controlplane/sessions"
)

// Login is the answer of GET /v1/logins/CHALLENGE.
type Login struct {
	ClientID    string    `json:"client_id"`
	ClientName  string    `json:"client_name,omitempty"`
	Scope       string    `json:"scope"`
	RedirectURI string    `json:"redirect_uri"`
	ExpiresAt   time.Time `json:"expires_at"`
}

// AcceptRequest is the body of POST /v1/logins/CHALLENGE/accept.
type AcceptRequest struct {
	Claims
	Terms
	// Scope is nil for all that was asked for. Empty, it means that the user agreed to none.
	Scope *string `json:"scope,omitzero"`
}

// RejectRequest is the body of POST /v1/logins/CHALLENGE/reject.
type RejectRequest struct {
	Error            string `json:"error,omitempty"`
	ErrorDescription string `json:"error_description,omitempty"`
}

// Redirect is the answer of both.
type Redirect struct {
	RedirectTo string `json:"redirect_to"`
}

func (a *API) getLogin(ctx context.Context, c *echo.Context) error {
	login, err := a.Logins.Open(ctx, c.Param("challenge"))
	if err != nil {
		return problem(err)
	}
	request := login.Request
	return httpapi.WriteJSON(c, http.StatusOK, Login{request.ClientId, login.Client.Name, request.Scope, request.RedirectUri, time.UnixMilli(request.EndsUnixMs).UTC()})
}

func (a *API) acceptLogin(ctx context.Context, c *echo.Context) error {
	var request AcceptRequest
	if err := decode(c, &request); err != nil {
		return err
	}
	login, err := a.Logins.Open(ctx, c.Param("challenge"))
	if err != nil {
		return problem(err)
	}
	if err := request.complete(login); err != nil {
		return err
	}
	claims, claimsErr := request.Claims.read()
	terms, termsErr := request.over(showTerms(login.Client.Terms)).readFor(login.Client.GrantTypes)
	if err := cmp.Or(claimsErr, termsErr); err != nil {
		return err
	}

	redirect, err := a.Logins.Accept(ctx, login, claims, terms)
	if err != nil {
		return problem(err)
	}
	return httpapi.WriteJSON(c, http.StatusOK, Redirect{redirect})
}

// complete fills in the claims that come from the login and its client.
func (r *AcceptRequest) complete(login *logins.Login) (err error) {
	if r.ClientID = cmp.Or(r.ClientID, login.Client.Id); r.ClientID != login.Client.Id {
		return httpapi.BadField("client_id", "must be the login's own, or be left out")
	}
	if r.Audience == nil {
		r.Audience = login.Client.Audience
	}
	if r.Scope == nil || strings.TrimSpace(*r.Scope) != "" {
		if r.Claims.Scope, err = sessions.Narrow(login.Request.Scope, orZero(r.Scope)); err != nil {
			return httpapi.BadField("scope", "must be within what the client asked for")
		}
	}
	return nil
}

func (a *API) rejectLogin(ctx context.Context, c *echo.Context) error {
	var request RejectRequest
	if err := decodeOptional(c, &request); err != nil {
		return err
	}
	// RFC 6749, section 4.1.2.1, allows these the characters of a scope.
	for field, text := range map[string]string{"error": request.Error, "error_description": request.ErrorDescription} {
		if !claim.IsOAuthText(text) || len(text) > maxReasonLength {
			return httpapi.BadField(field, fmt.Sprintf(`must be at most %d characters of printable ASCII, without " or \`, maxReasonLength))
		}
	}
	login, err := a.Logins.Open(ctx, c.Param("challenge"))
	if err != nil {
		return problem(err)
	}
	redirect, err := a.Logins.Reject(ctx, login, cmp.Or(request.Error, "access_denied"), request.ErrorDescription)
	if err != nil {
		return problem(err)
	}
	return httpapi.WriteJSON(c, http.StatusOK, Redirect{redirect})
}
