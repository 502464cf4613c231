package snapshot

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"time"

	"github.com/tokengate/tokengate/controlplane/feed"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/bloom"
	"github.com/tokengate/tokengate/shared/token"
)

const (
	// minCapacity takes 230 KB, and spares a new installation a rebuild for each doubling.
	minCapacity = 128 << 10
	// maxHeld fingerprints take 40 MB, and already call for the largest filter.
	maxHeld = 5_000_000
	// lockHold is how long a builder that dies holds up the others.
	lockHold = 10 * time.Second
	// catchUpEvery is how often a scan extends its lock and follows the log.
	catchUpEvery = 250 * time.Millisecond
	// A filter fills when the service is busiest, so a rebuild rests between its steps.
	restFactor = 4
	maxRest    = 100 * time.Millisecond
)

func (k *Keeper) repair(ctx context.Context, info *record.Snapshot, need need) error {
	if need == advancing {
		snapshot, _ := k.Current()
		if filter, err := bloom.Read(bytes.NewReader(snapshot)); err == nil {
			// The log may break beyond the cursor, which is all that examine saw.
			if err := k.advance(ctx, filter, info.Room); !errors.Is(err, feed.ErrLost) {
				return err
			}
		}
	}
	return k.rebuild(ctx, max(info.Edition+1, time.Now().UnixMilli()))
}

// advance moves a snapshot up the log. Workers that hold it need not fetch it again.
func (k *Keeper) advance(ctx context.Context, filter *bloom.Filter, room int64) error {
	g := &gathering{filter: filter, cursor: filter.Cursor}
	if err := k.catchUp(ctx, g); err != nil {
		return err
	}
	return k.save(ctx, g, room)
}

func (k *Keeper) rebuild(ctx context.Context, edition int64) error {
	started := time.Now()
	// The position comes first: a scan may miss a session written while it runs,
	// and only the log from before its start is sure to have it.
	recent, err := k.feed.Recent(ctx)
	if err != nil {
		return err
	}
	g := &gathering{cursor: recent.Tail().Bytes(), maxHeld: maxHeld}
	missedNothing := k.store.WatchScan()
	// A refresh moves a token from the first kind to the second, so in this order
	// one of the scans finds it. Tombstones stay in, so that their tokens are refused
	// as revoked, not unknown.
	for _, step := range []scanStep{k.store.ScanDigests, k.store.ScanExtras, k.store.ScanRegistrations} {
		if err := k.scan(ctx, g, step); err != nil {
			return err
		}
	}
	if err := missedNothing(ctx); err != nil {
		return err
	}

	capacity := max(2*g.count, k.minCapacity)
	g.pour(capacity)
	g.filter.Edition = edition
	if err := k.save(ctx, g, int64(capacity)); err != nil {
		return err
	}
	k.log.Info("rebuilt the Bloom snapshot", "tokens", g.count, "took", time.Since(started).String())
	return nil
}

// scanStep returns a batch of digests and where to go on.
type scanStep func(ctx context.Context, from uint64) (digests []token.Digest, next uint64, err error)

func (k *Keeper) scan(ctx context.Context, g *gathering, step scanStep) error {
	caughtUp := time.Now()
	for from := uint64(0); ; {
		started := time.Now()
		digests, next, err := step(ctx, from)
		if err != nil {
			return err
		}
		for _, digest := range digests {
			g.add(digest.Fingerprint())
		}
		from = next
		if next == 0 {
			return nil
		}
		if _, edition := k.Current(); edition != 0 { // so nobody is waiting for this one
			time.Sleep(min(restFactor*time.Since(started), maxRest))
		}
		// A long scan would otherwise outlast its lock, the log's memory, and the use of the snapshot on offer.
		if time.Since(caughtUp) > catchUpEvery {
			_, _, err := k.examine(ctx)
			if err := errors.Join(err, k.extendLock(ctx), k.catchUp(ctx, g)); err != nil {
				return err
			}
			caughtUp = time.Now()
		}
	}
}

func (k *Keeper) catchUp(ctx context.Context, g *gathering) error {
	for {
		// A page can end past the tail that was read before it, which would then pass for a broken log.
		recent, err := k.feed.Recent(ctx)
		if err != nil {
			return err
		}
		page, err := k.feed.Since(ctx, recent, g.cursor)
		if err != nil {
			return err
		}
		g.add(page.Fingerprints()...)
		g.cursor = page.End.Bytes()
		if page.Complete {
			return nil
		}
	}
}

func (k *Keeper) save(ctx context.Context, g *gathering, room int64) error {
	g.filter.Cursor = g.cursor
	snapshot, err := g.filter.Snapshot()
	if err != nil {
		return err
	}
	info := &record.Snapshot{
		Edition: g.filter.Edition, Cursor: g.cursor, Room: room - int64(g.count), Checksum: crc32.ChecksumIEEE(snapshot),
	}
	return k.store.SaveSnapshot(ctx, info, snapshot, 2*maxAge)
}

func (k *Keeper) extendLock(ctx context.Context) error {
	held, err := k.store.HoldSnapshotLock(ctx, k.name, lockHold)
	if err == nil && !held {
		return errors.New("another replica took over the rebuild")
	}
	return err
}

func (k *Keeper) unlock(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = k.store.HoldSnapshotLock(ctx, k.name, 0) // if this fails, the lock lapses
}
