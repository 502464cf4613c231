package controlplane

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/filter/module"
)

// addModule serves the filter to proxies. They can send no key for it, and it is no secret.
func addModule(e *echo.Echo) {
	e.Match(probeMethods, "/tokengate.wasm", func(c *echo.Context) error {
		wasm, err := module.Load(context.WithoutCancel(c.Request().Context())) // a build outlasts a proxy's patience
		if err != nil {
			return err
		}
		c.Response().Header().Set(echo.HeaderContentType, "application/wasm")
		http.ServeContent(c.Response(), c.Request(), "", time.Time{}, bytes.NewReader(wasm))
		return nil
	}, httpapi.NewRoom(1024, 0).Admit) // they share one copy
}
