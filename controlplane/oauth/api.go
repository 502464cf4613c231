// Package oauth serves the OAuth 2 endpoints, as RFC 9700 advises. docs/oauth.md is
// the reference.
package oauth

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/clients"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/logins"
	"github.com/tokengate/tokengate/controlplane/outside"
	"github.com/tokengate/tokengate/controlplane/sessions"
)

const (
	authorizePath  = "/oauth2/authorize"
	tokenPath      = "/oauth2/token" //nolint:gosec // a path
	introspectPath = "/oauth2/introspect"
	revokePath     = "/oauth2/revoke"
	jwksPath       = "/oauth2/jwks"
	logoutPath     = "/oauth2/backchannel-logout"
	eventsPath     = "/oauth2/events"
	metadataPath   = "/.well-known/oauth-authorization-server"
)

// API serves the endpoints.
type API struct {
	Sessions *sessions.Service
	Clients  *clients.Registry
	Logins   *logins.Service
	Outside  *outside.Service
	LoginURL string // empty if there is no login page

	failures throttle
}

// Register adds the routes. If the issuer has a path they are served with and without
// it, so the proxy in front may strip it or not.
func (a *API) Register(e *echo.Echo) {
	prefixes := []string{""}
	if issuer, err := url.Parse(a.base()); err == nil { // the default, made of --listen, may be no URL
		prefixes = append(prefixes, issuer.EscapedPath())
	}
	newRoom := func() echo.MiddlewareFunc { return within(httpapi.NewRoom(4096, 16<<20)) }
	room, revocationsRoom, noticesRoom := newRoom(), newRoom(), newRoom()
	for _, prefix := range prefixes {
		e.GET(prefix+authorizePath, room(a.authorize))
		e.POST(prefix+introspectPath, room(a.introspect))
		e.POST(prefix+logoutPath, noticesRoom(a.backchannelLogout))
		e.POST(prefix+eventsPath, noticesRoom(a.event))
		forBrowsers(e, http.MethodPost, prefix+tokenPath, room(a.token))
		forBrowsers(e, http.MethodPost, prefix+revokePath, revocationsRoom(a.revoke))
		forBrowsers(e, http.MethodGet, prefix+jwksPath, room(a.jwks))
		forBrowsers(e, http.MethodGet, metadataPath+prefix, room(a.metadata)) // RFC 8414, section 3.1
	}
}

// within words a room's refusal as OAuth does.
func within(room *httpapi.Room) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		admit := room.Admit(next)
		return func(c *echo.Context) error {
			err := admit(c)
			if errors.Is(err, httpapi.ErrOverloaded) {
				return unavailable(httpapi.ErrOverloaded)
			}
			return err
		}
	}
}

func (a *API) base() string { return strings.TrimSuffix(a.Sessions.Issuer, "/") }

// forBrowsers opens a route to apps on any origin. That is safe since no route reads
// cookies, and browsers send no stored credentials under a wildcard.
func forBrowsers(e *echo.Echo, method, path string, handler echo.HandlerFunc) {
	e.Add(method, path, func(c *echo.Context) error {
		if c.Request().Header.Get(echo.HeaderOrigin) != "" || method == http.MethodGet { // a cache may keep a GET for the next caller
			c.Response().Header().Set(echo.HeaderAccessControlAllowOrigin, "*")
		}
		return handler(c)
	})
	e.OPTIONS(path, func(c *echo.Context) error {
		header := c.Response().Header()
		header.Set(echo.HeaderAccessControlAllowOrigin, "*")
		header.Set(echo.HeaderAccessControlAllowHeaders, "Authorization, Content-Type")
		return c.NoContent(http.StatusNoContent)
	})
}
