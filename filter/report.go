package filter

import (
	"time"

	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

// reportDelay lets a worker that needs no syncs, as when no request has a token, still show
// in the console. It bounds what those requests cost the service.
const reportDelay = 2 * time.Second

// name is how a worker signs its reports.
type name struct {
	id    uint64
	proxy []byte
	born  Instant
}

// Name gives a new worker a random id and the name of its proxy.
func (w *Worker) Name(id uint64, proxy []byte, now Instant) {
	w.name = name{id, proxy[:min(len(proxy), wire.MaxProxyName)], now}
}

// SyncAge returns how long a busy worker has gone without a sync that granted a lease.
// Time spent idle does not count.
func (w *Worker) SyncAge(now Instant) (age time.Duration, syncing bool) {
	return now.Sub(w.syncs.freshAt), w.busy(now) && w.syncs.freshAt != 0
}

func (w *Worker) countRequest(now Instant) {
	if w.Counters.Add(Requests); w.syncs.reportAt == 0 {
		w.syncs.reportAt = now.Add(reportDelay)
	}
}

func (w *Worker) report(now Instant) *wire.WorkerReport {
	report := &wire.WorkerReport{
		Id: w.name.id, Proxy: w.name.proxy, AgeMs: now.Sub(w.name.born).Milliseconds(),
		Requests: w.Counters[Requests], Hits: w.Counters[Hits], Misses: w.Counters[Misses],
	}
	if w.bloom.filter != nil {
		report.BloomFill = new(float32(w.bloom.filter.Fill()))
	}
	return report
}

func (c *Counters) refusals() (counts []*wire.RefusalCount) {
	for r := reason.None + 1; r < reason.Count; r++ {
		if n := c[Refusals(r)]; n > 0 {
			counts = append(counts, &wire.RefusalCount{Reason: r.String(), Count: n})
		}
	}
	return counts
}
