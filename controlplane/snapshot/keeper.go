// Package snapshot keeps a Bloom filter of issued tokens ready for filters to fetch.
//
// The snapshot lives in Redis with the place in the log that it is true at. A
// worker adds what the log says from there, so a snapshot need not be fresh, only
// recent enough that the log still continues from it.
package snapshot

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"hash/crc32"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tokengate/tokengate/controlplane/feed"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/bloom"
)

const (
	// TendEvery is how often Tend must be called.
	TendEvery = time.Second
	// maxAge sheds dead tokens from a filter that never fills.
	maxAge = 6 * time.Hour
	// maxLag is a quarter of what a shard's log keeps.
	maxLag = 8192
)

// Keeper tends the snapshot for one replica. Any replica may rebuild it; a lock
// keeps them from all doing so at once.
type Keeper struct {
	store *store.Store
	feed  *feed.Feed
	log   *slog.Logger
	name  string // as a holder of the lock

	minCapacity int

	offer atomic.Pointer[offer]
}

type offer struct {
	info     *record.Snapshot
	snapshot []byte
	fill     func() float64 // it reads every bit, so it runs once, and only if asked
}

func newOffer(info *record.Snapshot, snapshot []byte) *offer {
	return &offer{info, snapshot, sync.OnceValue(func() float64 {
		filter, err := bloom.Read(bytes.NewReader(snapshot))
		if err != nil {
			return math.NaN()
		}
		return filter.Fill()
	})}
}

// NewKeeper returns a keeper that offers nothing until Tend has succeeded.
func NewKeeper(s *store.Store, f *feed.Feed, log *slog.Logger) *Keeper {
	k := &Keeper{store: s, feed: f, log: log, name: rand.Text(), minCapacity: minCapacity}
	k.offer.Store(new(offer))
	return k
}

// Current returns the snapshot and its edition, which is zero while there is none.
func (k *Keeper) Current() (snapshot []byte, edition int64) {
	o := k.offer.Load()
	return o.snapshot, o.info.GetEdition()
}

// Condition returns the share of the snapshot's bits that are set, and the time since it was rebuilt.
func (k *Keeper) Condition() (fill float64, age time.Duration, exists bool) {
	o := k.offer.Load()
	if o.info == nil {
		return 0, 0, false
	}
	return o.fill(), time.Since(time.UnixMilli(o.info.Edition)), true
}

// Tend repairs the stored snapshot if it needs it, and offers it if it is usable.
func (k *Keeper) Tend(ctx context.Context) error {
	if _, need, err := k.examine(ctx); err != nil || need == nothing {
		return err
	}
	held, err := k.store.HoldSnapshotLock(ctx, k.name, lockHold)
	if !held {
		return err
	}
	defer k.unlock(ctx)

	// Another replica may have done the work between the first look and the lock.
	info, need, err := k.examine(ctx)
	if err != nil || need == nothing {
		return err
	}
	if err := k.repair(ctx, info, need); err != nil {
		return err
	}
	_, _, err = k.examine(ctx)
	return err
}

type need int

const (
	nothing need = iota
	advancing
	rebuilding
)

// examine updates the offer, and says what the stored snapshot needs.
func (k *Keeper) examine(ctx context.Context) (*record.Snapshot, need, error) {
	info, err := k.store.SnapshotInfo(ctx)
	if err != nil {
		return nil, nothing, err
	}
	recent, err := k.feed.Recent(ctx)
	if err != nil {
		return nil, nothing, err
	}
	if err := k.feed.Verify(ctx, recent, info.Cursor); errors.Is(err, feed.ErrLost) {
		k.offer.Store(new(offer))
		return info, rebuilding, nil
	} else if err != nil {
		return nil, nothing, err
	}

	if offered := k.offer.Load().info; offered.GetEdition() != info.Edition || !bytes.Equal(offered.GetCursor(), info.Cursor) {
		snapshot, err := k.store.Snapshot(ctx)
		if err != nil {
			return nil, nothing, err
		}
		if crc32.ChecksumIEEE(snapshot) != info.Checksum {
			// Damaged, or replaced between the two reads: the look under the lock will tell.
			return info, rebuilding, nil
		}
		k.offer.Store(newOffer(info, snapshot))
	}
	return info, needOf(info, recent.Tail()), nil
}

func needOf(info *record.Snapshot, tail *store.Cursor) need {
	from, _ := store.ParseCursor(info.Cursor)
	var total, most int64
	for shard := range from {
		lag := int64(tail[shard].Number - from[shard].Number)
		total, most = total+lag, max(most, lag)
	}
	switch {
	case total > info.Room, time.Since(time.UnixMilli(info.Edition)) > maxAge:
		return rebuilding
	case most > maxLag:
		return advancing
	}
	return nothing
}
