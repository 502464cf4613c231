package oauth

import (
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/outside"
	"github.com/tokengate/tokengate/controlplane/provider"
	"github.com/tokengate/tokengate/shared/reason"
)

const eventMediaType = "application/secevent+jwt"

// backchannelLogout follows OpenID Connect Back-Channel Logout 1.0, section 2.8.
func (a *API) backchannelLogout(c *echo.Context) error {
	form, err := readForm(c)
	if err == nil {
		err = (&call{form: form}).require("logout_token")
	}
	if err != nil {
		return err
	}
	err = a.receive(c, outside.Logouts, form.Get("logout_token"))
	if refusal, ok := errors.AsType[*provider.Refusal](err); ok {
		return refuse(invalidRequest, strings.ReplaceAll(refusal.Hint, `"`, "'"))
	} else if err != nil {
		return err
	}
	return httpapi.WriteJSON(c, http.StatusOK, struct{}{})
}

// event follows RFC 8935, section 2.
func (a *API) event(c *echo.Context) error {
	body, err := readBody(c, eventMediaType)
	if mistake, ok := errors.AsType[*Error](err); ok {
		return refuseEvent(c, invalidRequest, mistake.Description)
	} else if err != nil {
		return err
	}
	err = a.receive(c, outside.Events, body)
	if refusal, ok := errors.AsType[*provider.Refusal](err); ok {
		return refuseEvent(c, eventErrorCode(refusal), refusal.Hint)
	} else if err != nil {
		return err
	}
	return c.NoContent(http.StatusAccepted)
}

// receive returns a refusal as it is, and words any other error as an outage.
func (a *API) receive(c *echo.Context, channel outside.Channel, notice string) error {
	ctx, cancel := httpapi.Job(c, "provider")
	defer cancel()
	err := a.Outside.Receive(ctx, channel, strings.TrimSpace(notice))
	if _, refused := errors.AsType[*provider.Refusal](err); refused || err == nil {
		return err
	}
	if outage, ok := errors.AsType[outside.OutageError](err); ok {
		return &Error{Code: temporarilyUnavailable, Description: outage.Error(), status: http.StatusServiceUnavailable}
	}
	return explain(err, serverError)
}

func eventErrorCode(refusal *provider.Refusal) string {
	switch {
	case refusal.Reason == reason.Issuer:
		return "invalid_issuer"
	case refusal.Reason == reason.Audience:
		return "invalid_audience"
	case outside.IsKeyRefusal(refusal):
		return "invalid_key"
	}
	return invalidRequest
}

func refuseEvent(c *echo.Context, code, description string) error {
	c.Response().Header().Set("Content-Language", "en")
	return httpapi.WriteJSON(c, http.StatusBadRequest, map[string]string{"err": code, "description": description})
}
