// Package httpapi is what the service's listeners have in common: errors as
// problem documents, bearer keys, and limits on size and time.
package httpapi

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/labstack/echo/v5"
	"github.com/labstack/echo/v5/middleware"

	"github.com/tokengate/tokengate/controlplane/audit"
)

// New returns a router whose errors are problem documents, unless they are Answers.
func New(log *slog.Logger) *echo.Echo {
	e := echo.NewWithConfig(echo.Config{Logger: log, HTTPErrorHandler: errorWriter(log)})
	e.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{DisableStackAll: true}))
	return e
}

// Response returns what a call has answered so far.
func Response(c *echo.Context) *echo.Response {
	response, _ := echo.UnwrapResponse(c.Response()) // no middleware here replaces Echo's
	return response
}

// ReadBody returns a request's body, or a 413 as soon as it is known to pass limit.
// The call must be in a Room.
func ReadBody(c *echo.Context, limit int64) ([]byte, error) {
	r := c.Request()
	if r.ContentLength > limit {
		if r.ProtoMajor == 1 {
			// To keep the connection, the server would wait for the body before it answers.
			c.Response().Header().Set(echo.HeaderConnection, "close")
		}
		return nil, tooLarge(limit)
	}
	declared := int(max(r.ContentLength, 0))
	if err := Reserve(c, declared); err != nil {
		return nil, err
	}
	var source io.Reader = http.MaxBytesReader(Response(c).ResponseWriter, r.Body, limit)
	if r.ContentLength < 0 {
		source = reserving{c, source}
	}
	body := bytes.NewBuffer(make([]byte, 0, declared+bytes.MinRead))
	_, err := body.ReadFrom(source)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge(limit)
	} else if errors.Is(err, ErrOverloaded) {
		return nil, err
	} else if err != nil {
		return nil, NewProblem(http.StatusBadRequest, "the body did not arrive whole")
	}
	return body.Bytes(), nil
}

func tooLarge(limit int64) error {
	return NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the limit of %d bytes", limit))
}

// WriteJSON sends an answer that no cache may keep.
func WriteJSON(c *echo.Context, status int, answer any) error {
	return writeJSON(c, status, echo.MIMEApplicationJSON, answer)
}

func writeJSON(c *echo.Context, status int, contentType string, answer any) error {
	body, err := json.Marshal(answer)
	if err != nil {
		return fmt.Errorf("encode answer: %w", err)
	}
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return c.Blob(status, contentType, append(body, '\n'))
}

// jobTimeout allows for visiting a million sessions of one subject. A silent Redis
// fails a job much sooner, as each of its steps has a limit too.
const jobTimeout = 50 * time.Second

// Job returns the context for what an actor has asked for. The job goes on if the
// caller hangs up: whoever asked for a token's death still wants it.
func Job(c *echo.Context, actor string) (context.Context, context.CancelFunc) {
	r := c.Request()
	return context.WithTimeout(audit.WithActor(context.WithoutCancel(r.Context()), audit.Actor{Name: actor, Address: r.RemoteAddr}), jobTimeout)
}

// Within returns the request's context, with a limit on its work.
func Within(c *echo.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(c.Request().Context(), limit)
}
