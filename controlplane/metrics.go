package controlplane

import (
	"github.com/labstack/echo/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tokengate/tokengate/controlplane/metrics"
	"github.com/tokengate/tokengate/controlplane/settings"
)

// addMetrics times the calls of all the routers, and serves the metrics on the first.
func (s *Service) addMetrics(config *settings.Settings, private *echo.Echo, others ...*echo.Echo) *metrics.Verdicts {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		metrics.Replica(s.store, s.changes, s.keeper, config.Lease), metrics.Sweep(s.sweeper), metrics.Redis("main", s.store),
		s.activity.Collector(),
	)
	if s.cache.IsApartFrom(s.store) {
		registry.MustRegister(metrics.Redis("cache", s.cache))
	}
	registry.MustRegister(s.outside.Collectors()...)

	timed := metrics.TimeCalls(registry)
	for _, e := range append(others, private) {
		e.Use(timed)
	}
	private.GET("/metrics", echo.WrapHandler(promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 16})))
	return metrics.NewVerdicts(registry)
}
