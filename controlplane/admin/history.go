package admin

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/activity"
	"github.com/tokengate/tokengate/controlplane/httpapi"
)

// RevocationList is the answer of GET /v1/revocations.
type RevocationList struct {
	Revocations []activity.Revocation `json:"revocations"` // newest first
}

func (a *API) listRevocations(ctx context.Context, c *echo.Context) error {
	if err := httpapi.Reserve(c, activity.HistoryLength*httpapi.ItemSize); err != nil {
		return err
	}
	recent, err := a.History.Recent(ctx)
	if err != nil {
		return problem(err)
	}
	return httpapi.WriteJSON(c, http.StatusOK, RevocationList{recent})
}
