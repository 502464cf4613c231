// Package admin is the admin API: its messages, its handlers and a client.
// docs/api.md is the reference.
package admin

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/tokengate/tokengate/controlplane/clients"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/keyring"
	"github.com/tokengate/tokengate/controlplane/logins"
	"github.com/tokengate/tokengate/controlplane/outside"
	"github.com/tokengate/tokengate/controlplane/sessions"
)

const (
	sessionsPath      = "/v1/sessions"
	revocationsPath   = "/v1/revocations"
	inspectionsPath   = "/v1/inspections"
	registrationsPath = "/v1/registrations"
	clientsPath       = "/v1/clients"
)

// API serves the admin calls.
type API struct {
	AdminKeys   httpapi.Keys
	SessionKeys httpapi.Keys // for the calls that concern one user
	Sessions    *sessions.Service
	Clients     *clients.Registry
	Logins      *logins.Service
	Outside     *outside.Service

	// Revocations have their own, so that no crowd of other calls keeps one out.
	room, revocationsRoom *httpapi.Room
}

type handler func(context.Context, echo.Context) error

// Register adds the routes.
func (a *API) Register(e *echo.Echo) {
	a.room, a.revocationsRoom = httpapi.NewRoom(4096, 32<<20), httpapi.NewRoom(4096, 16<<20)

	e.POST(sessionsPath, a.eitherKey(a.issue))
	e.GET(sessionsPath, a.eitherKey(a.list))
	e.PATCH(sessionsPath, a.eitherKey(a.change))
	e.POST(revocationsPath, a.eitherKey(a.revoke))
	e.POST(inspectionsPath, a.eitherKey(a.inspect))
	e.POST(registrationsPath, a.eitherKey(a.register))
	e.GET("/v1/logins/:challenge", a.eitherKey(a.getLogin))
	e.POST("/v1/logins/:challenge/accept", a.eitherKey(a.acceptLogin))
	e.POST("/v1/logins/:challenge/reject", a.eitherKey(a.rejectLogin))

	e.DELETE("/v1/blocks", a.adminKey(a.unblock))
	e.POST(clientsPath, a.adminKey(a.createClient))
	e.GET(clientsPath, a.adminKey(a.listClients))
	e.GET(clientsPath+"/:id", a.adminKey(a.getClient))
	e.PUT(clientsPath+"/:id", a.adminKey(a.replaceClient))
	e.DELETE(clientsPath+"/:id", a.adminKey(a.deleteClient))
	e.POST(clientsPath+"/:id/secret", a.adminKey(a.rotateClientSecret))
	e.GET("/v1/keys", a.adminKey(a.listKeys))
	e.POST("/v1/keys", a.adminKey(a.addKey))
	e.DELETE("/v1/keys/:id", a.adminKey(a.deleteKey))
}

// eitherKey names the actor by its key's place in the list, which shows during a
// rotation who still has the old one.
func (a *API) eitherKey(handle handler) echo.HandlerFunc {
	return func(c echo.Context) error {
		kind, place := "admin-key:", a.AdminKeys.Place(c.Request())
		if place == 0 {
			kind, place = "session-key:", a.SessionKeys.Place(c.Request())
		}
		if place == 0 {
			return httpapi.NewProblem(http.StatusUnauthorized, "this call needs TOKENGATE_ADMIN_KEY or TOKENGATE_SESSION_KEY as a bearer key")
		}
		room := a.room
		if c.Path() == revocationsPath {
			room = a.revocationsRoom
		}
		return room.Admit(func(c echo.Context) error {
			ctx, cancel := httpapi.Job(c, kind+strconv.Itoa(place))
			defer cancel()
			return handle(ctx, c)
		})(c)
	}
}

func (a *API) adminKey(handle handler) echo.HandlerFunc {
	return a.eitherKey(func(ctx context.Context, c echo.Context) error {
		if !a.AdminKeys.Admit(c.Request()) {
			return needsAdminKey("this call")
		}
		return handle(ctx, c)
	})
}

func needsAdminKey(what string) error {
	return httpapi.NewProblem(http.StatusForbidden, what+" needs TOKENGATE_ADMIN_KEY")
}

// vetTarget takes a subject whose sessions are to be read or changed.
func (a *API) vetTarget(c echo.Context, subject string) error {
	if strings.HasPrefix(subject, sessions.ClientPrefix) && !a.AdminKeys.Admit(c.Request()) {
		return needsAdminKey("a client's own subject")
	}
	return vetSubject(subject)
}

var refusals = []struct {
	err    error
	status int
	reason string
}{
	{sessions.ErrBlocked, http.StatusForbidden, "blocked"},
	{sessions.ErrAtLimit, http.StatusConflict, "max_sessions"},
	{sessions.ErrTooLarge, http.StatusRequestEntityTooLarge, ""},
	{logins.ErrNoSuchLogin, http.StatusNotFound, ""},
	{clients.ErrNoSuchClient, http.StatusNotFound, ""},
	{clients.ErrExists, http.StatusConflict, ""},
	{clients.ErrPublic, http.StatusConflict, ""},
	{clients.ErrManySecrets, http.StatusConflict, ""},
	{clients.ErrChangesType, http.StatusConflict, ""},
	{keyring.ErrNoSuchKey, http.StatusNotFound, ""},
	{keyring.ErrKeyInUse, http.StatusConflict, ""},
	{keyring.ErrTooMany, http.StatusConflict, ""},
}

// problem words an error from below the handlers.
func problem(err error) error {
	for _, refusal := range refusals {
		if errors.Is(err, refusal.err) {
			p := httpapi.NewProblem(refusal.status, err.Error())
			p.Reason = refusal.reason
			return p
		}
	}
	if p := outsideProblem(err); p != nil {
		return p
	}
	return httpapi.StoreDown(err)
}
