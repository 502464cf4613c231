package controlplane

import (
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// addMetrics times the calls of all the routers, and serves the results on the first.
func addMetrics(private *echo.Echo, others ...*echo.Echo) {
	calls := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "tokengate_call_duration_seconds",
		Help:    "Time to answer a call.",
		Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .1, .25, .3, .5, 1, 2.5},
	}, []string{"route", "status"})
	registry := prometheus.NewRegistry()
	registry.MustRegister(calls, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	timed := func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			started := time.Now()
			if err := next(c); err != nil {
				c.Error(err) // now, to learn the status
			}
			// Path is the registered route, never the client's text.
			calls.WithLabelValues(c.Path(), strconv.Itoa(c.Response().Status)).Observe(time.Since(started).Seconds())
			return nil
		}
	}
	for _, e := range append(others, private) {
		e.Use(timed)
	}
	private.GET("/metrics", echo.WrapHandler(promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 16})))
}
