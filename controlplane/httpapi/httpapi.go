// Package httpapi is what the service's listeners have in common: errors as
// problem documents, bearer keys, and limits on size and time.
package httpapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
)

// New returns a router whose errors are problem documents.
func New(log *slog.Logger) *echo.Echo {
	e := echo.New()
	e.HTTPErrorHandler = errorWriter(log)
	e.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{
		DisableStackAll: true,
		LogErrorFunc: func(_ echo.Context, err error, stack []byte) error {
			return fmt.Errorf("panic: %w\n%s", err, stack)
		},
	}))
	return e
}

// ReadBody returns a request's body, or a 413 as soon as it is known to pass limit.
func ReadBody(c echo.Context, limit int64) ([]byte, error) {
	r := c.Request()
	if r.ContentLength > limit {
		if r.ProtoMajor == 1 {
			// To keep the connection, the server would wait for the body before it answers.
			c.Response().Header().Set(echo.HeaderConnection, "close")
		}
		return nil, tooLarge(limit)
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.Response().Writer, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge(limit)
	} else if err != nil {
		return nil, NewProblem(http.StatusBadRequest, "the body did not arrive whole")
	}
	return body, nil
}

func tooLarge(limit int64) error {
	return NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the limit of %d bytes", limit))
}

// WriteJSON sends an answer that no cache may keep.
func WriteJSON(c echo.Context, status int, answer any) error {
	return writeJSON(c, status, echo.MIMEApplicationJSON, answer)
}

func writeJSON(c echo.Context, status int, contentType string, answer any) error {
	body, err := json.Marshal(answer)
	if err != nil {
		return fmt.Errorf("encode answer: %w", err)
	}
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return c.Blob(status, contentType, append(body, '\n'))
}

// Within returns the request's context, with a limit on its work.
func Within(c echo.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(c.Request().Context(), limit)
}
