package oauth

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
)

// The error codes of RFC 6749, sections 4.1.2.1 and 5.2.
const (
	invalidRequest          = "invalid_request"
	invalidClient           = "invalid_client"
	invalidGrant            = "invalid_grant"
	invalidScope            = "invalid_scope"
	unauthorizedClient      = "unauthorized_client"
	unsupportedGrantType    = "unsupported_grant_type"
	unsupportedResponseType = "unsupported_response_type"
	serverError             = "server_error"
	temporarilyUnavailable  = "temporarily_unavailable"
)

// Error is an error response. Its text never quotes the request, which may hold a
// token, and keeps to the characters that the RFC allows.
type Error struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`

	status int
	cause  error // for the log alone
}

func refuse(code, description string) *Error {
	return &Error{Code: code, Description: description, status: http.StatusBadRequest}
}

func unauthenticated(description string) *Error {
	return &Error{Code: invalidClient, Description: description, status: http.StatusUnauthorized}
}

// explain gives a Refusal its code. Anything else is an outage: a client that is told
// invalid_grant throws its token away.
func explain(err error, code string) error {
	if _, ok := errors.AsType[*Error](err); ok {
		return err
	}
	switch {
	case errors.Is(err, sessions.ErrScope):
		return refuse(invalidScope, err.Error())
	case sessions.IsRefusal(err):
		return refuse(code, err.Error())
	}
	return unavailable(httpapi.StoreDown(err))
}

func unavailable(problem *httpapi.Problem) *Error {
	return &Error{Code: temporarilyUnavailable, Description: problem.Detail, status: problem.Status, cause: problem}
}

func (e *Error) Error() string { return e.Code + ": " + e.Description }
func (e *Error) Unwrap() error { return e.cause }

// Write makes Error an httpapi.Answer.
func (e *Error) Write(c *echo.Context) error {
	switch header := c.Response().Header(); e.status {
	case http.StatusUnauthorized:
		header.Set(echo.HeaderWWWAuthenticate, `Basic realm="tokengate"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set(echo.HeaderRetryAfter, "1")
	}
	return httpapi.WriteJSON(c, e.status, e)
}
