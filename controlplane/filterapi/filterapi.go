// Package filterapi serves the calls of package wire.
package filterapi

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/activity"
	"github.com/tokengate/tokengate/controlplane/feed"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/limits"
	"github.com/tokengate/tokengate/controlplane/outside"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/controlplane/snapshot"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

const (
	maxSyncBody = 4 << 10
	// maxDownloads keeps the snapshots of a fleet that restarts from starving its syncs. A worker
	// serves without one, and soon asks again.
	maxDownloads = 32
	// storeTimeout is under the filter's own, so that it hears the cause.
	storeTimeout = 800 * time.Millisecond
)

// API is the filter's side of the service.
type API struct {
	Keys      httpapi.Keys
	Sessions  *sessions.Service
	Outside   *outside.Service
	Feed      *feed.Feed
	Snapshots *snapshot.Keeper
	Limits    *limits.Service
	Activity  *activity.Board
	Count     func([]*wire.CheckResult) // for the metrics
}

// Register adds the routes. Each has a room of its own, so a crowd of checks costs no worker its lease.
func (a *API) Register(e *echo.Echo) {
	e.POST(wire.SyncPath, a.sync, a.requireKey, httpapi.NewRoom(4096, 32<<20).Admit)
	e.POST(wire.CheckPath, a.check, a.requireKey, httpapi.NewRoom(4096, 64<<20).Admit)
	e.POST(wire.RecheckPath, a.recheck, a.requireKey, httpapi.NewRoom(4096, 32<<20).Admit)
	e.POST(wire.DrawPath, a.draw, a.requireKey, httpapi.NewRoom(4096, 32<<20).Admit)
	e.POST(wire.SnapshotPath, a.snapshot, a.requireKey, httpapi.NewRoom(maxDownloads, 0).Admit) // they share one copy
}

func (a *API) requireKey(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c *echo.Context) error {
		if a.Keys.Admit(c.Request()) {
			return next(c)
		}
		p := httpapi.NewProblem(http.StatusUnauthorized, "this call needs TOKENGATE_FILTER_KEY as a bearer key")
		p.Reason = reason.FilterKeyRejected.String()
		return p
	}
}

func (a *API) sync(c *echo.Context) error {
	request := new(wire.SyncRequest)
	if err := read(c, maxSyncBody, request); err != nil {
		return err
	}
	a.Activity.Hear(request, c.Request().RemoteAddr, time.Now())
	ctx, cancel := httpapi.Within(c, storeTimeout)
	defer cancel()
	answer, err := a.Feed.Sync(ctx, request)
	if err != nil {
		return httpapi.StoreDown(err)
	}
	_, answer.SnapshotEdition = a.Snapshots.Current()
	answer.OpenIssuers = a.Outside.OpenIssuers()
	return write(c, answer)
}

func (a *API) snapshot(c *echo.Context) error {
	snapshot, _ := a.Snapshots.Current()
	if len(snapshot) == 0 {
		return httpapi.NewProblem(http.StatusServiceUnavailable, "the snapshot is being rebuilt")
	}
	return send(c, snapshot)
}
