package controlplane

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/tokengate/tokengate/controlplane/feed"
	"github.com/tokengate/tokengate/controlplane/httpapi"
)

// readyTimeout is under a Kubernetes probe's default.
const readyTimeout = 800 * time.Millisecond

var probeMethods = []string{http.MethodGet, http.MethodHead}

func healthy(c echo.Context) error { return c.String(http.StatusOK, "ok\n") }

// addLiveness leaves Redis out, as restarting a replica would not bring it back.
func addLiveness(e *echo.Echo) { e.Match(probeMethods, "/healthz", healthy) }

// addReadiness does what a sync does, so a Redis that answers but refuses writes fails it.
func addReadiness(e *echo.Echo, changes *feed.Feed) {
	e.Match(probeMethods, "/readyz", func(c echo.Context) error {
		ctx, cancel := httpapi.Within(c, readyTimeout)
		defer cancel()
		if _, err := changes.Recent(ctx); err != nil {
			return httpapi.StoreDown(err)
		}
		return healthy(c)
	}, httpapi.NewRoom(4096, 0).Admit)
}
