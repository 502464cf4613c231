// Package admin is the admin API: its messages, its handlers and a client.
// docs/api.md is the reference.
package admin

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
)

const (
	sessionsPath    = "/v1/sessions"
	revocationsPath = "/v1/revocations"

	storeTimeout = 3 * time.Second
)

// API serves the admin calls.
type API struct {
	AdminKeys   httpapi.Keys
	SessionKeys httpapi.Keys // for the calls that concern one subject
	Sessions    *sessions.Service
	Log         *slog.Logger
}

// Register adds the routes.
func (a *API) Register(e *echo.Echo) {
	e.POST(sessionsPath, a.issue, a.requireKey)
	e.GET(sessionsPath, a.list, a.requireKey)
	e.POST(revocationsPath, a.revoke, a.requireKey)
}

func (a *API) requireKey(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !a.AdminKeys.Admit(c.Request()) && !a.SessionKeys.Admit(c.Request()) {
			return httpapi.NewProblem(http.StatusUnauthorized, "this call needs TOKENGATE_ADMIN_KEY or TOKENGATE_SESSION_KEY as a bearer key")
		}
		return next(c)
	}
}
