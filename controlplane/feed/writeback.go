package feed

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tokengate/tokengate/controlplane/store"
)

const writeBackTimeout = time.Minute

// writeBack restores what the shards may have lost. The store serves nobody else meanwhile.
func (f *Feed) writeBack(ctx context.Context, shards []int) error {
	ctx, cancel := context.WithTimeout(ctx, writeBackTimeout)
	defer cancel()
	f.store.Distrust()
	era := f.store.Era()

	var kept [store.Shards]int
	var group errgroup.Group
	for _, shard := range shards {
		group.Go(func() (err error) {
			remembered := f.memory.shards[shard].entries
			if kept[shard], err = f.countKept(ctx, shard, remembered); err != nil || kept[shard] == len(remembered) {
				return err
			}
			return f.store.WriteBack(ctx, shard, remembered[kept[shard]:])
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := f.readLog(ctx); err != nil {
		return err
	} else if f.store.Era() != era {
		return errChangedAgain
	}

	var written int
	for _, shard := range shards {
		written += len(f.memory.shards[shard].entries) - kept[shard]
		f.memory.resume(shard, kept[shard], f.recent[shard])
	}
	if written > 0 {
		f.log.Warn("Redis has lost part of the change log, and perhaps other data; the revocations in it have been written back", "revocations", written)
	}
	return nil
}

// resume joins a shard's memory to the log as it is now. All but the first entries that
// were kept have been written back, and so hold from the run's end.
func (m *memory) resume(shard, kept int, run store.Run) {
	remembered := m.shards[shard].entries
	restored := slices.Clone(remembered[kept:])
	for i := range restored {
		restored[i].Position = run.Last()
	}
	m.at[shard], m.shards[shard] = run.Last(), endings{}
	if kept > 0 {
		if later, found := run.After(remembered[kept-1].Position); found {
			run = later
		}
	}
	m.shards[shard].add(slices.Concat(remembered[:kept], run, restored))
}

// countKept returns how many of the entries Redis is sure to have kept. If the log has
// one of them, its link vouches for all before it.
func (f *Feed) countKept(ctx context.Context, shard int, entries store.Run) (kept int, err error) {
	for low, high := 0, len(entries); low < high; {
		middle := (low + high) / 2
		run, err := f.store.ReadShard(ctx, shard, entries[middle].Position, 1)
		switch {
		case err != nil:
			return 0, err
		case len(run) > 0 && run[0].Position == entries[middle].Position:
			kept, low = middle+1, middle+1
		case len(run) > 0 && run[0].Number > entries[middle].Number: // trimmed
			low = middle + 1
		default:
			high = middle
		}
	}
	return kept, nil
}
