package httpapi

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/labstack/echo/v5"
	"golang.org/x/time/rate"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

// Problem is an RFC 9457 problem document. Its text never quotes a value from the
// request, which might be a token.
type Problem struct { //nolint:errname // the RFC's name for it
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail,omitempty"`
	Field  string `json:"field,omitempty"`
	Reason string `json:"reason,omitempty"`

	cause error // for the log alone
}

// NewProblem returns a problem with the request as a whole.
func NewProblem(status int, detail string) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Detail: detail}
}

// BadField returns a 400. The complaint reads on from the field's name.
func BadField(field, complaint string) *Problem {
	p := NewProblem(http.StatusBadRequest, fmt.Sprintf("%q %s", field, complaint))
	p.Field = field
	return p
}

// StoreDown returns the 503 for an error from Redis.
func StoreDown(cause error) *Problem {
	p := NewProblem(http.StatusServiceUnavailable, "Redis did not confirm the operation; it is safe to try again")
	if store.IsFull(cause) {
		p.Detail = "Redis is out of memory; checks and revocations still work"
	}
	p.Reason, p.cause = reason.StoreDown.String(), cause
	return p
}

func (p *Problem) Error() string {
	if p.Detail == "" {
		return p.Title
	}
	return p.Detail
}

// Answer is an error with a format of its own. A Problem that it wraps is logged.
type Answer interface {
	error
	Write(*echo.Context) error
}

func errorWriter(log *slog.Logger) echo.HTTPErrorHandler {
	// An outage fails every call of every worker; one line a second says as much.
	logging := &rate.Sometimes{Interval: time.Second}
	return func(c *echo.Context, err error) {
		if Response(c).Committed {
			return
		}
		p := asProblem(err)
		if p.cause != nil && c.Request().Context().Err() == nil {
			logging.Do(func() { log.Error("request failed", "route", c.Path(), "status", p.Status, "error", p.cause) })
		}
		if answer, ok := errors.AsType[Answer](err); ok {
			_ = answer.Write(c)
			return
		}
		header := c.Response().Header()
		switch p.Status {
		case http.StatusUnauthorized:
			header.Set(echo.HeaderWWWAuthenticate, "Bearer")
		case http.StatusServiceUnavailable:
			header.Set(echo.HeaderRetryAfter, "1")
		}
		if p.Reason != "" {
			header.Set(wire.ReasonHeader, p.Reason)
		}
		_ = writeJSON(c, p.Status, "application/problem+json", p) // if the client has gone, there is nobody to tell
	}
}

func asProblem(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	if status := echo.StatusCode(err); status != 0 { // from the router
		return NewProblem(status, "")
	}
	p := NewProblem(http.StatusInternalServerError, "")
	if _, ok := errors.AsType[Answer](err); !ok {
		p.cause = err
	}
	return p
}
