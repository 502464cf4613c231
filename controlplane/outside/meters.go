package outside

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// callMeter counts and times one kind of call to one provider.
type callMeter struct {
	outcomes  *prometheus.CounterVec
	durations prometheus.Histogram
}

// A refusal is the provider's clear word against a token. A failure is no usable answer.
const (
	callSucceeded = "ok"
	callRefused   = "refused"
	callFailed    = "failed"
)

func newCallMeter(issuer, call string) callMeter {
	labels := prometheus.Labels{"issuer": issuer, "call": call}
	m := callMeter{
		prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tokengate_provider_calls_total", Help: "Calls to an identity provider.", ConstLabels: labels,
		}, []string{"outcome"}),
		prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "tokengate_provider_call_duration_seconds", Help: "Time that a call to an identity provider took.", ConstLabels: labels,
		}),
	}
	m.outcomes.WithLabelValues(callSucceeded) // a rate misses the first count of a series that was not there
	m.outcomes.WithLabelValues(callRefused)
	m.outcomes.WithLabelValues(callFailed)
	return m
}

func (m callMeter) observe(began time.Time, err error) {
	outcome := callSucceeded
	if refusalOf(err) != nil {
		outcome = callRefused
	} else if err != nil {
		outcome = callFailed
	}
	m.outcomes.WithLabelValues(outcome).Inc()
	m.durations.Observe(time.Since(began).Seconds())
}

func (b *breaker) gauge(issuer, tokens string) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "tokengate_provider_breaker_open", Help: "1 while this replica only probes an identity provider.",
		ConstLabels: prometheus.Labels{"issuer": issuer, "tokens": tokens},
	}, func() float64 {
		if b.isOpen() {
			return 1
		}
		return 0
	})
}

// Collectors returns the metrics of the calls that each issuer can get.
func (s *Service) Collectors() (all []prometheus.Collector) {
	for _, is := range s.issuers {
		if is.provider.HasKeys() {
			all = append(all, is.fetches.outcomes, is.fetches.durations)
		}
		if is.provider.Introspects() {
			all = append(all, is.introspections.outcomes, is.introspections.durations,
				is.gates.knownBreaker.gauge(is.Name, "known"), is.gates.unseenBreaker.gauge(is.Name, "unseen"))
		}
	}
	return all
}
