// Package metrics turns what the service does and knows into Prometheus metrics. No label
// holds a caller's text, and no fault of Redis fails a scrape. docs/monitoring.md lists them.
package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// A scrape needs no key, so those that come within reuseFor of a poll share its figures.
	reuseFor = time.Second
	// pollTimeout is well under the 10 s that Prometheus allows a scrape.
	pollTimeout = 2 * time.Second
)

// polled is a collector of figures that have to be asked for.
type polled struct {
	poll func(context.Context, *figures)

	mu       sync.Mutex
	last     *figures
	polledAt time.Time
}

// Describe describes nothing, since which figures there are depends on what Redis says.
func (*polled) Describe(chan<- *prometheus.Desc) {}

func (p *polled) Collect(out chan<- prometheus.Metric) {
	for _, metric := range p.current().metrics {
		out <- metric
	}
}

func (p *polled) current() *figures {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.polledAt) >= reuseFor {
		ctx, cancel := context.WithTimeout(context.Background(), pollTimeout)
		defer cancel()
		p.last = new(figures)
		p.poll(ctx, p.last)
		p.polledAt = time.Now()
	}
	return p.last
}

// figures is the result of one poll. It may be added to concurrently.
type figures struct {
	mu      sync.Mutex
	metrics []prometheus.Metric
}

const (
	gauge   = prometheus.GaugeValue
	counter = prometheus.CounterValue
)

func (f *figures) add(kind prometheus.ValueType, name, help string, labels prometheus.Labels, value float64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// The one error is a label that is not UTF-8, which is not worth a scrape.
	if metric, err := prometheus.NewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, value); err == nil {
		f.metrics = append(f.metrics, metric)
	}
}
