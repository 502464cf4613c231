package oauth

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/clients"
	"github.com/tokengate/tokengate/controlplane/logins"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/controlplane/store/record"
)

// maxState keeps the login page's URL within what servers take.
const maxState = 2048

// challengeSyntax is a SHA-256 in base64url.
var challengeSyntax = regexp.MustCompile(`^[\w-]{43}$`)

// authorize follows RFC 6749, section 4.1.1. Until the redirect URI is known to be the
// client's, errors go to the browser and nowhere else.
func (a *API) authorize(c *echo.Context) error {
	query, err := parseParameters(c.Request().URL.RawQuery)
	if err != nil {
		return err
	}
	client, err := a.Clients.Get(c.Request().Context(), query.Get("client_id"))
	if err != nil {
		return explain(err, serverError)
	} else if client == nil {
		return refuse(invalidRequest, "client_id is missing or not registered")
	}
	request := &record.Authorization{
		ClientId: client.Id, RedirectUri: query.Get("redirect_uri"), State: []byte(query.Get("state")), CodeChallenge: query.Get("code_challenge"),
	}
	if request.RedirectUri == "" && len(client.RedirectUris) == 1 {
		request.RedirectUri, request.RedirectUriImplied = client.RedirectUris[0], true
	}
	switch {
	case !clients.Redirects(client, request.RedirectUri):
		return refuse(invalidRequest, "redirect_uri must be exactly one of the client's redirect_uris")
	case len(request.State) > maxState:
		return refuse(invalidRequest, fmt.Sprintf("state is over the limit of %d bytes", maxState))
	}

	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	if failure := a.complete(request, client, query); failure != nil {
		return c.Redirect(http.StatusFound, a.Logins.Failure(request, failure.Code, failure.Description))
	}
	challenge, err := a.Logins.Challenge(request)
	if err != nil {
		return err
	}
	return c.Redirect(http.StatusFound, logins.WithQuery(a.LoginURL, url.Values{"login_challenge": {challenge}}))
}

// complete vets the rest of a request, and settles its scope.
func (a *API) complete(request *record.Authorization, client *record.Client, query url.Values) *Error {
	var err error
	request.Scope, err = sessions.Narrow(client.Scope, query.Get("scope"))
	switch responseType := query.Get("response_type"); {
	case responseType == "":
		return refuse(invalidRequest, "response_type is required")
	case responseType != "code":
		return refuse(unsupportedResponseType, "the only response_type is code")
	case !slices.Contains(client.GrantTypes, clients.AuthorizationCode):
		return refuse(unauthorizedClient, "authorization_code is not one of the client's grant_types")
	case query.Get("code_challenge_method") != "S256" || !challengeSyntax.MatchString(request.CodeChallenge):
		return refuse(invalidRequest, "PKCE is required: code_challenge_method must be S256, and code_challenge 43 characters of base64url")
	case query.Get("response_mode") != "" && query.Get("response_mode") != "query":
		return refuse(invalidRequest, "the only response_mode is query")
	case err != nil:
		return refuse(invalidScope, err.Error())
	case a.LoginURL == "":
		return refuse(serverError, "tokengate has no login page: start it with --login-url")
	}
	return nil
}
