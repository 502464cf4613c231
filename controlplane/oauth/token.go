package oauth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"net/http"
	"regexp"
	"slices"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/claim"
	"github.com/tokengate/tokengate/controlplane/clients"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/controlplane/store/record"
)

// TokenResponse is from RFC 6749, section 5.1.
type TokenResponse struct {
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int64  `json:"expires_in"`
	RefreshToken string `json:"refresh_token,omitempty"`
	Scope        string `json:"scope"` // even if empty: leaving it out would claim all that was asked for
}

var errNoClient = unauthenticated("the client must identify itself")

func (a *API) token(c *echo.Context) error {
	return a.serve(c, func(ctx context.Context, r *call) error {
		tokens, err := a.grant(ctx, r)
		if err != nil {
			return explain(err, invalidGrant)
		}
		c.Response().Header().Set("Pragma", "no-cache")
		return httpapi.WriteJSON(c, http.StatusOK, &TokenResponse{tokens.Access, "Bearer", tokens.ExpiresIn, tokens.Refresh, tokens.Scope})
	})
}

func (a *API) grant(ctx context.Context, r *call) (tokens sessions.Tokens, err error) {
	grantType := r.form.Get("grant_type")
	switch {
	case grantType == "":
		return tokens, r.require("grant_type")
	case !slices.Contains(clients.GrantTypes, grantType):
		return tokens, refuse(unsupportedGrantType, "the grant types are authorization_code, client_credentials and refresh_token")
	case r.client == nil && grantType != clients.RefreshToken:
		return tokens, errNoClient
	case r.client != nil && !slices.Contains(r.client.GrantTypes, grantType):
		return tokens, refuse(unauthorizedClient, "this is not one of the client's grant_types")
	}

	switch grantType {
	case clients.RefreshToken:
		return a.refresh(ctx, r)
	case clients.ClientCredentials:
		tokens, err = a.clientCredentials(ctx, r)
	default:
		tokens, err = a.redeem(ctx, r)
	}
	if err != nil {
		return tokens, err
	}
	exists, err := a.Clients.StillExists(ctx, r.client)
	if err == nil && !exists {
		err = unauthenticated(authenticationFailed) // nobody has the session's tokens
	}
	return tokens, err
}

// refresh follows RFC 6749, section 6.
func (a *API) refresh(ctx context.Context, r *call) (sessions.Tokens, error) {
	if err := r.require("refresh_token"); err != nil {
		return sessions.Tokens{}, err
	}
	tokens, err := a.Sessions.Refresh(ctx, r.form.Get("refresh_token"), r.client.GetId(), r.form.Get("scope"))
	if r.client == nil && errors.Is(err, sessions.ErrWrongClient) {
		err = errNoClient
	}
	return tokens, err
}

// clientCredentials follows RFC 6749, section 4.4.
func (a *API) clientCredentials(ctx context.Context, r *call) (sessions.Tokens, error) {
	client := r.client
	scope, err := sessions.Narrow(client.Scope, r.form.Get("scope"))
	if err != nil {
		return sessions.Tokens{}, err
	}
	terms := *client.Terms
	terms.RefreshMs = 0
	claims := &record.Claims{Subject: claim.ClientPrefix + client.Id, ClientId: client.Id, Scope: scope, Audience: client.Audience}
	tokens, err := a.Sessions.Issue(ctx, claims, &terms)
	if err != nil {
		return tokens, explain(err, unauthorizedClient)
	}
	return tokens, nil
}

// verifierSyntax is from RFC 7636, section 4.1.
var verifierSyntax = regexp.MustCompile(`^[\w.~-]{43,128}$`)

// redeem follows RFC 6749, section 4.1.3, and RFC 7636, section 4.6.
func (a *API) redeem(ctx context.Context, r *call) (sessions.Tokens, error) {
	if err := r.require("code"); err != nil {
		return sessions.Tokens{}, err
	}
	verifier, redirect := r.form.Get("code_verifier"), r.form.Get("redirect_uri")
	sum := sha256.Sum256([]byte(verifier))
	challenge := base64.RawURLEncoding.AppendEncode(nil, sum[:])

	return a.Sessions.Redeem(ctx, r.form.Get("code"), func(request *record.Authorization) error {
		switch {
		case request.ClientId != r.client.Id:
			return sessions.ErrWrongClient
		case redirect != request.RedirectUri && (redirect != "" || !request.RedirectUriImplied):
			return refuse(invalidGrant, "redirect_uri must be the one in the authorization request")
		case !verifierSyntax.MatchString(verifier):
			return refuse(invalidGrant, "code_verifier is required, and must be 43 to 128 unreserved characters")
		case subtle.ConstantTimeCompare(challenge, []byte(request.CodeChallenge)) != 1:
			return refuse(invalidGrant, "code_verifier does not match code_challenge")
		}
		return nil
	})
}
