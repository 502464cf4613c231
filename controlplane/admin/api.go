// Package admin is the admin API: its messages, its handlers and a client.
// The OpenAPI document in openapi/ defines the routes; docs/api.md is the manual.
package admin

import (
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/activity"
	"github.com/tokengate/tokengate/controlplane/claim"
	"github.com/tokengate/tokengate/controlplane/clients"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/keyring"
	"github.com/tokengate/tokengate/controlplane/keyspace"
	"github.com/tokengate/tokengate/controlplane/logins"
	"github.com/tokengate/tokengate/controlplane/outside"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/controlplane/settings"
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
	Sweeper     *keyspace.Sweeper
	Settings    *settings.Settings
	Activity    *activity.Board
	History     *activity.History
}

func needsAdminKey(what string) error {
	return httpapi.NewProblem(http.StatusForbidden, what+" needs TOKENGATE_ADMIN_KEY")
}

// vetTarget takes a subject whose sessions are to be read or changed.
func (a *API) vetTarget(c *echo.Context, subject string) error {
	if strings.HasPrefix(subject, claim.ClientPrefix) && !a.AdminKeys.Admit(c.Request()) {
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
