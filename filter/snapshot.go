package filter

import (
	"bytes"
	"time"

	"github.com/tokengate/tokengate/shared/bloom"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

const (
	snapshotTimeout = 10 * time.Second
	snapshotSpacing = time.Second
)

// bloomState is the worker's Bloom filter of issued tokens. It only ever saves
// work: without one, every miss goes to a check.
type bloomState struct {
	filter       *bloom.Filter
	completeAsOf callNumber // it holds every token issued before this sync was sent
	behind       bool       // the last delta stopped short of the log's tail

	offered  int64 // the service's newest edition
	fetching bool
	fetchAt  Instant
}

func (b *bloomState) cursor() []byte {
	if b.filter == nil {
		return nil
	}
	return b.filter.Cursor
}

func (b *bloomState) replace(filter *bloom.Filter) {
	b.filter, b.completeAsOf, b.behind = filter, 0, false
}

// follow applies the Bloom filter's share of a sync that asked from a cursor.
func (b *bloomState) follow(call *Call, from []byte, answer *wire.SyncResponse) {
	b.offered = answer.SnapshotEdition
	delta := answer.Bloom
	switch {
	case b.filter == nil || !bytes.Equal(from, b.filter.Cursor):
		// The delta is for a filter that has since been replaced.
	case delta == nil:
		b.replace(nil)
	default:
		b.filter.Add(delta.Fingerprints...)
		b.filter.Cursor, b.behind = delta.Cursor, !delta.Complete
		if delta.Complete {
			b.completeAsOf = max(b.completeAsOf, call.number)
		}
	}
}

func (b *bloomState) olderThan(edition int64) bool {
	return edition > 0 && (b.filter == nil || b.filter.Edition < edition)
}

func (w *Worker) snapshotDue(now Instant) bool {
	b := &w.bloom
	return w.config.bloom && b.olderThan(b.offered) && !b.fetching && now >= b.fetchAt && w.busy(now)
}

func (w *Worker) startSnapshot() *Call {
	w.bloom.fetching = true
	return &Call{Path: wire.SnapshotPath, Timeout: snapshotTimeout, exchange: snapshotExchange{}}
}

func (w *Worker) endSnapshot(now Instant) {
	w.bloom.fetching, w.bloom.fetchAt = false, now.Add(w.between(snapshotSpacing, 2*snapshotSpacing))
}

type snapshotExchange struct{}

func (snapshotExchange) answered(w *Worker, _ *Call, body Body, now Instant) error {
	filter, err := bloom.Read(body)
	if err != nil {
		return err
	}
	w.endSnapshot(now)
	if w.bloom.olderThan(filter.Edition) {
		w.Counters.Add(BloomLoads)
		w.bloom.replace(filter)
	}
	return nil
}

func (snapshotExchange) failed(w *Worker, _ *Call, _ reason.Reason, now Instant) {
	w.endSnapshot(now)
}
