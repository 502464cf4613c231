package admin

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
)

// ChangeRequest is the body of PATCH /v1/sessions. A claim that is nil stays as it is.
type ChangeRequest struct {
	Roles  *[]string `json:"roles,omitzero"`
	Scope  *string   `json:"scope,omitzero"`
	Plan   *string   `json:"plan,omitzero"`
	Reason string    `json:"reason,omitempty"`
}

// Changed is its answer.
type Changed struct {
	Changed     int       `json:"changed"`
	EffectiveAt time.Time `json:"effective_at"`
}

func (a *API) change(ctx context.Context, c *echo.Context) error {
	query, err := readQuery(c, "subject")
	if err != nil {
		return err
	}
	var request ChangeRequest
	given, err := decodeMembers(c, &request)
	if err := cmp.Or(a.vetTarget(c, query.Get("subject")), err, vetNulls(given)); err != nil {
		return err
	}
	change, err := request.read()
	if err != nil {
		return err
	}

	stored, err := a.Sessions.Change(ctx, query.Get("subject"), change, request.Reason)
	if err == nil {
		err = stored.Wait(ctx)
	}
	if err != nil {
		return problem(err)
	}
	return httpapi.WriteJSON(c, http.StatusOK, Changed{*stored.Count, stored.EffectiveAt.UTC()})
}

// vetNulls refuses what some callers mean as "clear it" and others as "keep it". To keep
// roles that were meant to go would pass for a demotion.
func vetNulls(given map[string]any) error {
	for _, field := range []string{"roles", "scope", "plan"} {
		if isNull(given, field) {
			return httpapi.BadField(field, "is null: give an empty value to clear it, or leave it out to keep it")
		}
	}
	return nil
}

func (r *ChangeRequest) read() (sessions.Change, error) {
	change := sessions.Change{Roles: r.Roles, Scope: r.Scope, Plan: r.Plan}
	if change == (sessions.Change{}) {
		return change, httpapi.NewProblem(http.StatusBadRequest, `at least one of "roles", "scope" and "plan" is required`)
	}
	claims, err := (&Claims{Roles: orZero(r.Roles), Scope: orZero(r.Scope), Plan: orZero(r.Plan)}).readAny()
	if err == nil && r.Scope != nil {
		change.Scope = &claims.Scope
	}
	return change, cmp.Or(err, vetReason(r.Reason))
}

func orZero[T any](given *T) (value T) {
	if given != nil {
		value = *given
	}
	return value
}
