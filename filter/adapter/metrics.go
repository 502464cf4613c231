//go:build wasm

package adapter

import (
	"time"

	"github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm"

	"github.com/tokengate/tokengate/filter"
)

// metrics are a worker's figures in Envoy's statistics. There is no gauge, as all the
// workers of a proxy would write the same one.
type metrics struct {
	counters [len(filter.Counters{})]proxywasm.MetricCounter
	flushed  filter.Counters

	syncAge  proxywasm.MetricHistogram
	sampleAt filter.Instant
}

func (m *metrics) define() {
	for i := range m.counters {
		m.counters[i] = proxywasm.DefineCounterMetric(filter.Counter(i).String())
	}
	m.syncAge = proxywasm.DefineHistogramMetric("tokengate_sync_age_milliseconds")
}

// flush takes a worker that may be nil.
func (m *metrics) flush(w *filter.Worker) {
	if w == nil {
		return
	}
	for i, n := range &w.Counters {
		if n > m.flushed[i] { // Envoy rejects an increment of zero, and the SDK then panics
			m.counters[i].Increment(n - m.flushed[i])
			m.flushed[i] = n
		}
	}
}

func (m *metrics) sample(w *filter.Worker, now filter.Instant) {
	if now < m.sampleAt {
		return
	}
	if age, syncing := w.SyncAge(now); syncing {
		m.syncAge.Record(uint64(age.Milliseconds()))
		m.sampleAt = now.Add(time.Second)
	}
}
