package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/controlplane/store"
)

const (
	defaultPageSize = "100"
	maxPageSize     = 1000
)

// SessionPage is the answer of GET /v1/sessions.
type SessionPage struct {
	Sessions []Session `json:"sessions"`
	Next     string    `json:"next"` // empty on the last page
	Total    *int      `json:"total,omitzero"`
}

// Session is a live session as it is shown.
type Session struct {
	SessionID string `json:"session_id"`
	Claims
	Format     string    `json:"format,omitempty"`
	IssuedAt   time.Time `json:"issued_at,omitzero"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"`
	IdleAt     time.Time `json:"idle_at,omitzero"`
	LastUsedAt time.Time `json:"last_used_at,omitzero"`
}

func (a *API) list(ctx context.Context, c *echo.Context) error {
	query, err := readQuery(c, "subject", "client_id", "cursor", "limit")
	if err != nil {
		return err
	}
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), defaultPageSize))
	if err != nil || limit < 1 || limit > maxPageSize {
		return httpapi.BadField("limit", fmt.Sprintf("must be a whole number from 1 to %d", maxPageSize))
	}
	if err := httpapi.Reserve(c, limit*httpapi.ItemSize); err != nil {
		return err
	}

	var page sessions.Page
	switch subject, clientID := query.Get("subject"), query.Get("client_id"); {
	case (subject == "") == (clientID == ""):
		return httpapi.NewProblem(http.StatusBadRequest, `exactly one of "subject" and "client_id" is required`)
	case subject != "":
		if err := a.vetTarget(c, subject); err != nil {
			return err
		}
		page, err = a.Sessions.ListSubject(ctx, subject, query.Get("cursor"), limit)
	case !a.AdminKeys.Admit(c.Request()):
		return needsAdminKey(`listing by "client_id"`)
	default:
		page, err = a.Sessions.ListClient(ctx, clientID, query.Get("cursor"), limit)
	}
	if errors.Is(err, sessions.ErrBadCursor) {
		return httpapi.BadField("cursor", err.Error())
	} else if err != nil {
		return problem(err)
	}

	answer := SessionPage{Next: page.Next, Total: page.Total}
	for i := range page.Sessions {
		answer.Sessions = append(answer.Sessions, *show(&page.Sessions[i]))
	}
	return httpapi.WriteJSON(c, http.StatusOK, answer)
}

func show(s *store.Session) *Session {
	shown := &Session{
		SessionID: s.ID.String(), Claims: showClaims(s.Claims), Format: nameOf(formats, s.Claims.Terms.GetFormat()),
		IssuedAt: time.UnixMilli(s.Claims.IssuedUnixMs).UTC(), ExpiresAt: s.Ends.UTC(), LastUsedAt: s.Used.UTC(),
	}
	if !s.Idles.IsZero() {
		shown.IdleAt = s.Deadline().UTC()
	}
	return shown
}
