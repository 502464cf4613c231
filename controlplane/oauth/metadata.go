package oauth

import (
	"net/http"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/clients"
)

// publicCache is well under the default notice of a new signing key.
const publicCache = "public, max-age=60"

// metadata follows RFC 8414, section 2.
func (a *API) metadata(c *echo.Context) error {
	withSecret := []string{"client_secret_basic", "client_secret_post"}
	anyClient := append([]string{"none"}, withSecret...)
	return publish(c, map[string]any{
		"issuer":                 a.Sessions.Issuer,
		"authorization_endpoint": a.base() + authorizePath,
		"token_endpoint":         a.base() + tokenPath,
		"introspection_endpoint": a.base() + introspectPath,
		"revocation_endpoint":    a.base() + revokePath,
		"jwks_uri":               a.base() + jwksPath,

		"grant_types_supported":                          clients.GrantTypes,
		"response_types_supported":                       []string{"code"},
		"response_modes_supported":                       []string{"query"},
		"code_challenge_methods_supported":               []string{"S256"},
		"token_endpoint_auth_methods_supported":          anyClient,
		"revocation_endpoint_auth_methods_supported":     anyClient,
		"introspection_endpoint_auth_methods_supported":  withSecret,
		"authorization_response_iss_parameter_supported": true,
	})
}

func (a *API) jwks(c *echo.Context) error { return publish(c, a.Sessions.Keys.JWKS()) }

func publish(c *echo.Context, document any) error {
	c.Response().Header().Set(echo.HeaderCacheControl, publicCache)
	return c.JSON(http.StatusOK, document)
}
