package filterapi

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/shared/wire"
)

// maxFields allows each item of a batch several, as a later filter may send more than this one.
const maxFields = 8 * wire.MaxBatch

func read(c *echo.Context, limit int64, message interface{ UnmarshalVT([]byte) error }) error {
	body, err := httpapi.ReadBody(c, limit)
	if err != nil {
		return err
	}
	fields, err := wire.CountFields(body, maxFields) // a request has lists only at its top level
	if errors.Is(err, wire.ErrManyFields) {
		return httpapi.NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body has more than %d fields", maxFields))
	} else if err != nil {
		return malformed(err)
	}
	if err := httpapi.Reserve(c, fields*httpapi.ItemSize); err != nil {
		return err
	}
	if err := message.UnmarshalVT(body); err != nil {
		return malformed(err)
	}
	return nil
}

func malformed(err error) error {
	return httpapi.NewProblem(http.StatusBadRequest, "the body is not this call's protobuf message: "+err.Error())
}

func tooMany(field string) error {
	return httpapi.NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("%q has more than %d items", field, wire.MaxBatch))
}

func write(c *echo.Context, message interface{ MarshalVT() ([]byte, error) }) error {
	body, err := message.MarshalVT()
	if err != nil {
		return fmt.Errorf("encode answer: %w", err)
	}
	_ = httpapi.Reserve(c, len(body)) // the work is done, so if it does not fit, later calls are refused instead
	return send(c, body)
}

func send(c *echo.Context, body []byte) error {
	c.Response().Header().Set(echo.HeaderContentLength, strconv.Itoa(len(body))) // or all but the shortest go in chunks
	return c.Blob(http.StatusOK, wire.ContentType, body)
}
