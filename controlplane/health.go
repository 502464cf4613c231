package controlplane

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/store"
)

// readyTimeout is under a Kubernetes probe's default.
const readyTimeout = 800 * time.Millisecond

// addHealth keeps Redis out of liveness, as restarting a replica would not bring it back.
func addHealth(e *echo.Echo, s *store.Store) {
	ok := func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") }
	probes := []string{http.MethodGet, http.MethodHead}
	e.Match(probes, "/healthz", ok)
	e.Match(probes, "/readyz", func(c echo.Context) error {
		ctx, cancel := httpapi.Within(c, readyTimeout)
		defer cancel()
		if err := s.Ping(ctx); err != nil {
			return httpapi.StoreDown(err)
		}
		return ok(c)
	})
}
