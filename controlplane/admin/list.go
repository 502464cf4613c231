package admin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/controlplane/store"
)

const (
	defaultPageSize = "100"
	maxPageSize     = 1000
)

func (a *API) list(c echo.Context) error {
	query, err := readQuery(c, "subject", "client_id", "cursor", "limit")
	if err != nil {
		return err
	}
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), defaultPageSize))
	if err != nil || limit < 1 || limit > maxPageSize {
		return httpapi.BadField("limit", fmt.Sprintf("must be a whole number from 1 to %d", maxPageSize))
	}

	ctx, cancel := httpapi.Within(c, storeTimeout)
	defer cancel()
	var page sessions.Page
	switch subject, clientID := query.Get("subject"), query.Get("client_id"); {
	case (subject == "") == (clientID == ""):
		return httpapi.NewProblem(http.StatusBadRequest, `exactly one of "subject" and "client_id" is required`)
	case subject != "":
		if err := vetSubject(subject); err != nil {
			return err
		}
		page, err = a.Sessions.ListSubject(ctx, subject, query.Get("cursor"), limit)
	case !a.AdminKeys.Admit(c.Request()):
		return httpapi.NewProblem(http.StatusForbidden, `listing by "client_id" needs TOKENGATE_ADMIN_KEY`)
	default:
		page, err = a.Sessions.ListClient(ctx, clientID, query.Get("cursor"), limit)
	}
	if errors.Is(err, sessions.ErrBadCursor) {
		return httpapi.BadField("cursor", err.Error())
	} else if err != nil {
		return httpapi.StoreDown(err)
	}

	answer := SessionPage{Next: page.Next, Total: page.Total}
	for i := range page.Sessions {
		answer.Sessions = append(answer.Sessions, show(&page.Sessions[i]))
	}
	return httpapi.WriteJSON(c, http.StatusOK, answer)
}

func readQuery(c echo.Context, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(c.Request().URL.RawQuery)
	if err != nil {
		return nil, httpapi.NewProblem(http.StatusBadRequest, "the query string is not properly percent-encoded")
	}
	for name, values := range query {
		if !slices.Contains(known, name) {
			return nil, unknownField(name)
		}
		if len(values) > 1 {
			return nil, httpapi.BadField(name, "is given twice")
		}
	}
	return query, nil
}

func show(s *store.Session) Session {
	claims := s.Claims
	return Session{
		SessionID: s.ID.String(), Subject: claims.Subject, Username: claims.Username, ClientID: claims.ClientId,
		Scope: claims.Scope, Roles: claims.Roles, Audience: claims.Audience,
		Device: claims.Device, Name: claims.Name, Plan: claims.Plan, Extensions: claims.Extensions,
		IssuedAt: time.UnixMilli(claims.IssuedUnixMs).UTC(), ExpiresAt: s.Ends.UTC(),
	}
}
