package metrics

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

// revokeRoutes are those whose POST waits until a revocation holds everywhere.
var revokeRoutes = []string{"/v1/revocations", "/oauth2/revoke", "/oauth2/backchannel-logout"}

// TimeCalls registers the histograms of calls, and returns the middleware that fills them.
func TimeCalls(registry prometheus.Registerer) echo.MiddlewareFunc {
	calls := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "tokengate_call_duration_seconds",
		Help:    "Time to answer a call.",
		Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .1, .25, .3, .5, 1, 2.5},
	}, []string{"route", "status"})
	revokes := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "tokengate_revoke_duration_seconds",
		Help:    "Time to answer a revoke that succeeded, with its wait for the proxies.",
		Buckets: []float64{.025, .1, .25, .275, .3, .4, .6, 1, 1.5, 2.5, 4, 6, 10, 15, 25, 50},
	}, []string{"route"})
	for _, route := range revokeRoutes {
		revokes.WithLabelValues(route) // a rate misses the first count of a series that was not there
	}
	registry.MustRegister(calls, revokes)

	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c *echo.Context) error {
			started := time.Now()
			if err := next(c); err != nil {
				c.Echo().HTTPErrorHandler(c, err) // now, to learn the status
			}
			// Path is the registered route, never the client's text.
			route, status, took := c.Path(), httpapi.Response(c).Status, time.Since(started).Seconds()
			calls.WithLabelValues(route, strconv.Itoa(status)).Observe(took)
			for _, revoke := range revokeRoutes {
				// The OAuth routes are also served under the issuer's path.
				if strings.HasSuffix(route, revoke) && c.Request().Method == http.MethodPost && status == http.StatusOK {
					revokes.WithLabelValues(revoke).Observe(took)
				}
			}
			return nil
		}
	}
}

// Verdicts counts the results of the checks that filters ask for.
type Verdicts struct {
	live    prometheus.Counter
	refused map[string]prometheus.Counter // by reason
}

// NewVerdicts registers the counters.
func NewVerdicts(registry prometheus.Registerer) *Verdicts {
	results := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tokengate_verdicts_total", Help: "Tokens judged for filters: live, or why not.",
	}, []string{"result"})
	registry.MustRegister(results)
	v := &Verdicts{results.WithLabelValues("live"), map[string]prometheus.Counter{}}
	for r := reason.None + 1; r < reason.Count; r++ {
		v.refused[r.String()] = results.WithLabelValues(r.String())
	}
	return v
}

// Count passes over a result that is still pending, as the filter will ask again.
func (v *Verdicts) Count(results []*wire.CheckResult) {
	for _, result := range results {
		if result.Live != nil {
			v.live.Inc()
		} else if refused, ok := v.refused[result.Refusal.GetReason()]; ok {
			refused.Inc()
		}
	}
}
