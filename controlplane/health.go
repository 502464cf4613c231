package controlplane

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/feed"
	"github.com/tokengate/tokengate/controlplane/httpapi"
)

const (
	// readyTimeout is under a Kubernetes probe's default.
	readyTimeout = 800 * time.Millisecond
	// noticePeriod outlasts the longest pause between the health checks of envoy.yaml. In it, a
	// proxy learns that this replica is leaving, and that the one restarted before it is back.
	noticePeriod = 1500 * time.Millisecond
)

var probeMethods = []string{http.MethodGet, http.MethodHead}

func healthy(c *echo.Context) error { return c.String(http.StatusOK, "ok\n") }

// addLiveness leaves Redis out, as restarting a replica would not bring it back.
func addLiveness(e *echo.Echo) { e.Match(probeMethods, "/healthz", healthy) }

// departure lets a replica tell proxies that it will stop, before it does.
type departure struct{ watched, announced atomic.Bool }

// watch notes that a proxy checks this replica's health.
func (d *departure) watch(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c *echo.Context) error {
		d.watched.Store(true)
		return next(c)
	}
}

// after returns a context that ends once ctx has, and any proxies have had notice.
func (d *departure) after(ctx context.Context) context.Context {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		defer stop()
		if d.announced.Store(true); d.watched.Load() {
			time.Sleep(noticePeriod)
		}
	})
	return serving
}

// addReadiness does what a sync does, so a Redis that answers but refuses writes fails it.
func addReadiness(e *echo.Echo, changes *feed.Feed, leaving *departure, first ...echo.MiddlewareFunc) {
	e.Match(probeMethods, "/readyz", func(c *echo.Context) error {
		if leaving.announced.Load() {
			return httpapi.NewProblem(http.StatusServiceUnavailable, "this replica is stopping")
		}
		ctx, cancel := httpapi.Within(c, readyTimeout)
		defer cancel()
		if _, err := changes.Recent(ctx); err != nil {
			return httpapi.StoreDown(err)
		}
		return healthy(c)
	}, append(first, httpapi.NewRoom(4096, 0).Admit)...)
}
