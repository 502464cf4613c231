package admin

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/claim"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/outside"
	"github.com/tokengate/tokengate/controlplane/provider"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

// RegisterRequest is the body of POST /v1/registrations.
type RegisterRequest struct {
	Issuer string `json:"issuer"`
	Token  string `json:"token"`
}

// Registration is its answer, for a token that was not registered before.
type Registration struct {
	Subject   string    `json:"subject"`
	ExpiresAt time.Time `json:"expires_at"`
}

func (a *API) register(ctx context.Context, c *echo.Context) error {
	var request RegisterRequest
	if err := decode(c, &request); err != nil {
		return err
	}
	text := strings.TrimSpace(request.Token)
	switch {
	case request.Issuer == "":
		return httpapi.BadField("issuer", "is required")
	case text == "":
		return httpapi.BadField("token", "is required")
	}
	registration, err := a.Outside.Register(ctx, text, request.Issuer)
	switch {
	case err != nil:
		return problem(err)
	case !registration.New:
		return c.NoContent(http.StatusNoContent)
	}
	return httpapi.WriteJSON(c, http.StatusCreated, Registration{registration.Claims.Subject, registration.Claims.Expires.UTC()})
}

// outsideTarget takes a request that names one target and an outside issuer.
func (a *API) outsideTarget(c *echo.Context, r *RevokeRequest) (target, error) {
	for _, field := range []struct{ name, value string }{
		{"session_id", r.SessionID}, {"client_id", r.ClientID}, {"device", r.Device}, {"except_session_id", r.ExceptSessionID}, {"block_for", r.BlockFor},
	} {
		if field.value != "" {
			return nil, httpapi.BadField(field.name, `is for tokengate's own sessions, and cannot go with an outside "issuer"`)
		}
	}
	switch {
	case r.Token != "":
		return a.outsideToken(r), nil
	case r.All && !a.AdminKeys.Admit(c.Request()):
		return nil, needsAdminKey("revoking a whole issuer")
	case r.All:
		return func(ctx context.Context) (sessions.Revocation, error) {
			return a.Outside.RevokeAll(ctx, r.Issuer, r.Reason)
		}, nil
	}
	trait, value := outside.BySubject, r.Subject
	if r.JTI != "" {
		trait, value = outside.ByTokenID, r.JTI
	} else if r.SID != "" {
		trait, value = outside.BySession, r.SID
	}
	// No token that is admitted has such a claim, so it can only be a bad paste.
	if claim.HasControl(value) || value != strings.Trim(value, " ") {
		return nil, httpapi.BadField(string(trait), noControls+", or start or end with a space")
	}
	return func(ctx context.Context) (sessions.Revocation, error) {
		return a.Outside.Revoke(ctx, r.Issuer, trait, value, r.Reason)
	}, nil
}

func (a *API) outsideToken(r *RevokeRequest) target {
	return func(ctx context.Context) (sessions.Revocation, error) {
		return a.Outside.RevokeToken(ctx, strings.TrimSpace(r.Token), r.Issuer, r.Reason)
	}
}

func (a *API) inspectOutside(ctx context.Context, c *echo.Context, text, issuer string) error {
	verdict, err := a.Outside.Inspect(ctx, text, issuer)
	if err != nil {
		return problem(err)
	}
	answer := &Inspection{State: "inactive", Reason: verdict.Refusal.String(), Hint: verdict.Hint, Issuer: verdict.Issuer}
	if verdict.Live() {
		answer.State = "active"
	}
	if claims := verdict.Claims; claims != nil {
		answer.TokenUse, answer.TokenExpiresAt, answer.JTI, answer.SID = "access", claims.Expires.UTC(), claims.TokenID, claims.SessionID
		answer.Session = &Session{IssuedAt: claims.IssuedAt.UTC(),
			Subject: claims.Subject, Username: claims.Username, ClientID: claims.ClientID, Scope: claims.Scope,
			Roles: claims.Roles, Audience: claims.Audience, Plan: claims.Plan, Extensions: claims.Extensions}
	}
	return httpapi.WriteJSON(c, http.StatusOK, answer)
}

// IsOutside reports whether a request's "issuer" names another than tokengate.
func IsOutside(issuer string) bool { return issuer != "" && issuer != wire.LocalIssuer }

// takesForOutside reports whether a token that was given with no issuer is some provider's.
func (a *API) takesForOutside(text, issuer string) bool {
	return issuer == "" && a.Outside.HasIssuers() && token.IsOutside(text)
}

var tokenRun = regexp.MustCompile(`[\w.-]+`)

// wrapsToken spots a paste such as TOKEN=tga_..., which would be denied as some provider's
// opaque token while the real one lived on.
func wrapsToken(text string) bool {
	isToken := func(text string) bool {
		_, err := token.Parse(text)
		jwt, _ := provider.Peek(text)
		return err == nil || jwt != nil
	}
	return !isToken(text) && slices.ContainsFunc(tokenRun.FindAllString(text, -1), isToken)
}

// outsideProblem returns nil for an error that is not package outside's.
func outsideProblem(err error) *httpapi.Problem {
	if refusal, ok := errors.AsType[*provider.Refusal](err); ok {
		p := httpapi.BadField("token", "is refused: "+refusal.Hint)
		p.Reason = refusal.Reason.String()
		return p
	}
	if outage, ok := errors.AsType[outside.OutageError](err); ok {
		p := httpapi.NewProblem(http.StatusServiceUnavailable, outage.Error()+"; it is safe to try again")
		p.Reason = reason.Reason(outage).String()
		return p
	}
	switch {
	case errors.Is(err, outside.ErrNoSuchIssuer), errors.Is(err, outside.ErrNotIntrospected):
		return httpapi.BadField("issuer", err.Error())
	case errors.Is(err, outside.ErrNotTheirs), errors.Is(err, outside.ErrNobodys):
		return httpapi.BadField("token", err.Error())
	}
	return nil
}
