package oauth

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
)

// revoke follows RFC 7009, and returns once no proxy admits the session's tokens.
func (a *API) revoke(c *echo.Context) error {
	return a.serve(c, func(ctx context.Context, r *call) error {
		if err := r.require("token"); err != nil {
			return err
		}
		// A token that was pasted with a blank would otherwise pass for no token, and live on.
		switch err := a.Sessions.RevokeOwn(ctx, strings.TrimSpace(r.form.Get("token")), r.client.GetId()); {
		case r.client == nil && errors.Is(err, sessions.ErrWrongClient):
			return errNoClient
		case err != nil:
			return explain(err, unauthorizedClient)
		}
		return httpapi.WriteJSON(c, http.StatusOK, struct{}{})
	})
}
