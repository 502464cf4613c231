package filterapi

import (
	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/limits"
	"github.com/tokengate/tokengate/shared/wire"
)

// maxDrawBody allows a full batch of the longest keys, each with a limit of its own.
const maxDrawBody = wire.MaxBatch * (wire.MaxDrawKey + 1<<10)

func (a *API) draw(c *echo.Context) error {
	request := new(wire.DrawRequest)
	switch err := read(c, maxDrawBody, request); {
	case err != nil:
		return err
	case len(request.Draws) > wire.MaxBatch:
		return tooMany("draws")
	case len(request.Limits) > wire.MaxBatch:
		return tooMany("limits")
	}
	if mistake := limits.Validate(request); mistake != nil {
		return httpapi.BadField(mistake.Field, mistake.Complaint)
	}
	answer, err := a.Limits.Draw(c.Request().Context(), request)
	if err != nil {
		return httpapi.StoreDown(err)
	}
	return write(c, answer)
}
