// Package activity keeps what the console shows of the recent past: the workers' reports
// and the latest revocations. No promise rests on either, so both may drop what does not fit.
package activity

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

const (
	// memory is how long a silent worker stays on the board.
	memory     = 5 * time.Minute
	maxWorkers = 32768
)

// Traffic counts requests at the proxies.
type Traffic struct {
	Requests uint64            `json:"requests"`
	Hits     uint64            `json:"hits"`
	Misses   uint64            `json:"misses"`
	Refusals map[string]uint64 `json:"refusals"` // by reason
}

// Worker is one thread of one proxy.
type Worker struct {
	ID        string    `json:"id"`
	Proxy     string    `json:"proxy,omitempty"` // Envoy's node id
	Address   string    `json:"address"`
	SyncedAt  time.Time `json:"synced_at"`
	Traffic   Traffic   `json:"traffic"`             // since the worker started
	BloomFill *float64  `json:"bloom_fill,omitzero"` // the share of its Bloom filter's bits that are set, if it has one
}

// Board is what one replica has heard. A proxy spreads its syncs over the replicas, and
// each report counts from the worker's start, so every replica knows the whole fleet's
// traffic without asking the others. It is safe for concurrent use.
type Board struct {
	// ID tells this board's totals from those of another, which began at another time.
	ID    string
	began time.Time

	mu      sync.Mutex
	totals  counts
	workers map[uint64]*heard
	tidied  time.Time
}

// counts has a place for each reason's refusals, and then for these.
type counts [misses + 1]uint64

const (
	requests = reason.Count + iota
	hits
	misses
)

// heard is a worker's last report.
type heard struct {
	counts    counts
	at        time.Time
	proxy     string
	address   string
	bloomFill *float32
}

// NewBoard returns an empty board.
func NewBoard(now time.Time) *Board {
	return &Board{ID: rand.Text(), began: now, workers: map[uint64]*heard{}}
}

// Hear takes the report in a sync, if it has one.
func (b *Board) Hear(request *wire.SyncRequest, address string, now time.Time) {
	report := request.Report
	if report == nil {
		return
	}
	reported := counts{requests: report.Requests, hits: report.Hits, misses: report.Misses}
	for _, refusals := range request.Refusals {
		reported[reason.Named(refusals.Reason)] = refusals.Count // a later release's go to None, which is never shown
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.tidy(now)
	w := b.workers[report.Id]
	if w == nil {
		if len(b.workers) == maxWorkers {
			return
		}
		w = &heard{proxy: strings.ToValidUTF8(string(report.Proxy[:min(len(report.Proxy), wire.MaxProxyName)]), "\uFFFD")}
		if report.AgeMs > min(memory, now.Sub(b.began)).Milliseconds() {
			w.counts = reported // its past is not recent traffic, and may have been counted already
		}
		b.workers[report.Id] = w
	}
	for i, n := range &reported {
		if n > w.counts[i] { // reports can overtake each other
			b.totals[i] += n - w.counts[i]
			w.counts[i] = n
		}
	}
	w.at, w.address, w.bloomFill = now, address, nil
	if fill := report.GetBloomFill(); fill >= 0 && fill <= 1 {
		w.bloomFill = report.BloomFill
	}
}

func (b *Board) tidy(now time.Time) {
	if now.Sub(b.tidied) >= time.Second {
		b.tidied = now
		maps.DeleteFunc(b.workers, func(_ uint64, w *heard) bool { return now.Sub(w.at) > memory })
	}
}

// Read returns the totals, and the workers with the latest to sync first.
func (b *Board) Read(now time.Time) (totals Traffic, workers []Worker) {
	// Syncs wait for the lock, so it is held only to copy.
	b.mu.Lock()
	b.tidy(now)
	sums, copies := b.totals, make(map[uint64]heard, len(b.workers))
	for id, w := range b.workers {
		copies[id] = *w
	}
	b.mu.Unlock()

	for id, w := range copies {
		shown := Worker{ID: fmt.Sprintf("%016x", id), Proxy: w.proxy, Address: w.address, SyncedAt: w.at.UTC(), Traffic: w.counts.show()}
		if w.bloomFill != nil {
			shown.BloomFill = new(float64(*w.bloomFill))
		}
		workers = append(workers, shown)
	}
	slices.SortFunc(workers, func(a, b Worker) int { return b.SyncedAt.Compare(a.SyncedAt) })
	return sums.show(), workers
}

func (c *counts) show() Traffic {
	traffic := Traffic{c[requests], c[hits], c[misses], map[string]uint64{}}
	for r := reason.None + 1; r < reason.Count; r++ {
		if c[r] > 0 {
			traffic.Refusals[r.String()] = c[r]
		}
	}
	return traffic
}
