package activity

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	workersMetric = prometheus.NewDesc("tokengate_workers", "Workers that have synced with this replica in the last minute.", nil, nil)
	fillMetric    = prometheus.NewDesc("tokengate_worker_bloom_fill_ratio", "Share of bits set in the fullest Bloom filter of those workers; 0.5 is its capacity.", nil, nil)
)

// Collector exports the figures that Envoy cannot, as its workers share their gauges.
func (b *Board) Collector() prometheus.Collector {
	return prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		workers, fullest := b.survey(time.Now().Add(-time.Minute))
		metrics <- prometheus.MustNewConstMetric(workersMetric, prometheus.GaugeValue, float64(workers))
		if fullest >= 0 {
			metrics <- prometheus.MustNewConstMetric(fillMetric, prometheus.GaugeValue, float64(fullest))
		}
	})
}

// survey gives a fill of -1 if no worker has a Bloom filter.
func (b *Board) survey(since time.Time) (workers int, fullest float32) {
	b.mu.Lock()
	defer b.mu.Unlock()
	fullest = -1
	for _, w := range b.workers {
		if w.at.After(since) {
			if workers++; w.bloomFill != nil {
				fullest = max(fullest, *w.bloomFill)
			}
		}
	}
	return workers, fullest
}
