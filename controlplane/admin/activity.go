package admin

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/activity"
	"github.com/tokengate/tokengate/controlplane/httpapi"
)

const maxWorkersShown = 500

// Activity is the answer of GET /v1/activity: what one replica has heard from the proxies.
type Activity struct {
	At      time.Time `json:"at"`
	Replica string    `json:"replica"` // changes with each start; totals of different replicas cannot be compared
	// Totals only rise. Rates come from two answers.
	Totals      activity.Traffic  `json:"totals"`
	Workers     []activity.Worker `json:"workers"`      // those heard in the last five minutes, latest first, at most 500
	WorkerCount int               `json:"worker_count"` // of them all
	Redis       []RedisMemory     `json:"redis"`        // empty while Redis is down, or refuses INFO
}

// RedisMemory is one primary's use of memory.
type RedisMemory struct {
	Address    string `json:"address"`
	UsedBytes  int64  `json:"used_bytes"`
	LimitBytes int64  `json:"limit_bytes"` // zero for no limit
}

func (a *API) getActivity(ctx context.Context, c *echo.Context) error {
	if err := httpapi.Reserve(c, maxWorkersShown*httpapi.ItemSize); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	nodes, _ := a.Sessions.Store.Nodes(ctx) // the proxies' figures matter most while Redis is down

	now := time.Now()
	totals, workers := a.Activity.Read(now)
	answer := Activity{At: now.UTC(), Replica: a.Activity.ID, Totals: totals, Workers: workers[:min(len(workers), maxWorkersShown)], WorkerCount: len(workers)}
	for _, node := range nodes {
		if used := node.Int("used_memory"); used > 0 {
			answer.Redis = append(answer.Redis, RedisMemory{node.Addr, used, node.Int("maxmemory")})
		}
	}
	return httpapi.WriteJSON(c, http.StatusOK, answer)
}
