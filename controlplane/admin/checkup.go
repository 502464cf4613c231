package admin

import (
	"context"
	"net/http"
	"strings"

	"github.com/labstack/echo/v5"
	"golang.org/x/sync/semaphore"

	"github.com/tokengate/tokengate/controlplane/doctor"
	"github.com/tokengate/tokengate/controlplane/httpapi"
)

// CheckupRequest is the body of POST /v1/checkups. It may be left out.
type CheckupRequest struct {
	Token string `json:"token,omitempty"` // an outside issuer's, to judge its settings by
}

// Checkup is its answer.
type Checkup struct {
	Checks []doctor.Check `json:"checks"`
}

// checkupTurn lets one run at a time, as each calls every provider outside its rate limit.
var checkupTurn = semaphore.NewWeighted(1)

func (a *API) checkup(ctx context.Context, c *echo.Context) error {
	var request CheckupRequest
	if err := decodeOptional(c, &request); err != nil {
		return err
	}
	waiting, cancel := httpapi.Within(c, doctor.MaxDuration)
	defer cancel()
	if checkupTurn.Acquire(waiting, 1) != nil {
		return httpapi.ErrOverloaded
	}
	checks := func() []doctor.Check {
		defer checkupTurn.Release(1)
		return doctor.Examine(ctx, a.Settings, nil, strings.TrimSpace(request.Token))
	}()
	return httpapi.WriteJSON(c, http.StatusOK, Checkup{checks})
}
