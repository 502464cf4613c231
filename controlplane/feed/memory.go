package feed

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tokengate/tokengate/controlplane/store"
)

// A replica remembers the revocations that it has read, and writes them back if the log
// stops continuing from them. That is a second line of defence, for a Redis which has
// lost writes that it confirmed.

const (
	// maxRemembered is the bytes kept of each shard: some 14,000 revocations.
	maxRemembered = 1 << 20
	entryOverhead = 48

	writeBackTimeout = time.Minute
)

type memory struct {
	at     store.Cursor // how far it has read
	era    uint64       // in which it last did
	shards [store.Shards]endings
}

// endings are a shard's latest revocations, oldest first. Each holds wherever the log
// has its position.
type endings struct {
	entries store.Run
	size    int
}

func (e *endings) add(run store.Run) {
	for _, entry := range run {
		if entry.Ending != "" {
			e.entries, e.size = append(e.entries, entry), e.size+len(entry.Ending)+entryOverhead
		}
	}
	for e.size > maxRemembered {
		e.entries, e.size = e.entries[1:], e.size-len(e.entries[0].Ending)-entryOverhead
	}
}

// advance takes in what follows the memory's place in a shard, if the run has that place.
func (m *memory) advance(shard int, run store.Run) bool {
	added, continues := run.After(m.at[shard])
	if m.at[shard] == (store.Position{}) {
		added, continues = run, true
	}
	if continues {
		m.shards[shard].add(added)
		m.at[shard] = run.Last()
	}
	return continues
}

// remember brings the memory up to f.recent, which was read in an era or after it.
func (f *Feed) remember(ctx context.Context, era uint64) error {
	for shard := range store.Shards {
		if !f.memory.advance(shard, f.recent[shard]) {
			if err := f.mend(ctx, shard); err != nil {
				return err
			}
		}
	}
	f.memory.era = era
	return nil
}

// mend handles a shard whose log has run ahead of what was read, or has broken.
func (f *Feed) mend(ctx context.Context, shard int) error {
	ctx, cancel := context.WithTimeout(ctx, writeBackTimeout)
	defer cancel()
	for {
		run, err := f.store.ReadShard(ctx, shard, f.memory.at[shard], pageSize)
		switch {
		case err != nil:
			return err
		case len(run) > 0 && f.memory.advance(shard, run):
			if run.Last().Number >= f.recent[shard].Last().Number {
				return nil
			} else if len(run) < pageSize {
				return errChangedAgain
			}
		case len(run) > 0 && run[0].Number > f.memory.at[shard].Number && f.store.Era() == f.memory.era:
			// The same server has trimmed it, so nothing is lost but what this replica never read.
			f.memory.at[shard] = store.Position{}
			f.memory.advance(shard, f.recent[shard])
			return nil
		default:
			f.store.Distrust()
			return f.writeBack(ctx, shard)
		}
	}
}

var errChangedAgain = errors.New("the change log changed again while it was being checked")

func (f *Feed) writeBack(ctx context.Context, shard int) error {
	era, remembered := f.store.Era(), f.memory.shards[shard].entries
	kept, err := f.countKept(ctx, shard, remembered)
	if err != nil {
		return err
	}
	lost := slices.Clone(remembered[kept:])
	if len(lost) > 0 {
		endings := make([]store.Ending, len(lost))
		for i := range lost {
			endings[i] = lost[i].Ending
		}
		if err := f.store.WriteBack(ctx, shard, endings); err != nil {
			return err
		}
	}
	if err := f.readLog(ctx); err != nil {
		return err
	} else if f.store.Era() != era {
		return errChangedAgain
	}

	// Those that were written back hold from the log's new end.
	run := f.recent[shard]
	for i := range lost {
		lost[i].Position = run.Last()
	}
	f.memory.at[shard], f.memory.shards[shard] = run.Last(), endings{}
	if kept > 0 {
		if later, found := run.After(remembered[kept-1].Position); found {
			run = later
		}
	}
	f.memory.shards[shard].add(slices.Concat(remembered[:kept], run, lost))
	if len(lost) > 0 {
		f.log.Warn("Redis has lost part of a change log, and perhaps other data; its revocations have been written back", "shard", shard, "revocations", len(lost))
	}
	return nil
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
