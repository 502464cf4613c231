package admin

import (
	"context"
	"errors"
	"net/http"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/keyspace"
)

// Sweep is the answer of POST /v1/sweeps, which takes no body and up to 20 s, and of GET /v1/sweeps/latest.
type Sweep = keyspace.Sweep

func (a *API) getSweep(ctx context.Context, c *echo.Context) error {
	sweep, err := a.Sweeper.Latest(ctx)
	if errors.Is(err, keyspace.ErrNoSweep) {
		return httpapi.NewProblem(http.StatusNotFound, err.Error())
	} else if err != nil {
		return problem(err)
	}
	return httpapi.WriteJSON(c, http.StatusOK, sweep)
}

func (a *API) sweep(ctx context.Context, c *echo.Context) error {
	sweep, err := a.Sweeper.Sweep(ctx)
	if errors.Is(err, keyspace.ErrUnderWay) {
		return httpapi.NewProblem(http.StatusConflict, err.Error())
	} else if err != nil {
		return problem(err)
	}
	return httpapi.WriteJSON(c, http.StatusOK, sweep)
}
