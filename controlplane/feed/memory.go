package feed

import (
	"context"
	"errors"

	"github.com/tokengate/tokengate/controlplane/store"
)

// A replica remembers the revocations that it has read, and writes them back if the log
// stops continuing from them. That is a second line of defence, for a Redis which has
// lost writes that it confirmed.

const (
	// maxRemembered is the bytes kept of each shard: some 14,000 revocations.
	maxRemembered = 1 << 20
	entryOverhead = 48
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

var errChangedAgain = errors.New("the change log changed again while it was being checked")

// remember brings the memory up to f.recent, which was read in an era or after it.
func (f *Feed) remember(ctx context.Context, era uint64) error {
	var broken []int
	for shard := range store.Shards {
		if f.memory.advance(shard, f.recent[shard]) {
			continue
		}
		whole, err := f.catchUp(ctx, shard)
		if err != nil {
			return err
		} else if !whole {
			broken = append(broken, shard)
		}
	}
	if len(broken) > 0 {
		if err := f.writeBack(ctx, broken); err != nil {
			return err
		}
	}
	f.memory.era = era
	return nil
}

// catchUp reads a log that has run ahead of the memory. It reports false if the log has
// broken instead.
func (f *Feed) catchUp(ctx context.Context, shard int) (whole bool, err error) {
	for f.memory.at[shard] != f.recent[shard].Last() {
		run, err := f.store.ReadShard(ctx, shard, f.memory.at[shard], pageSize)
		switch {
		case err != nil || len(run) == 0:
			return false, err
		case f.memory.advance(shard, run):
			if run.Last().Number >= f.recent[shard].Last().Number {
				return true, nil
			} else if len(run) < pageSize {
				return false, errChangedAgain
			}
		case run[0].Number > f.memory.at[shard].Number && f.store.Era() == f.memory.era:
			// The same server has trimmed it, so nothing is lost but what this replica never read.
			f.memory.at[shard] = store.Position{}
			f.memory.advance(shard, f.recent[shard])
		default:
			return false, nil
		}
	}
	return true, nil
}
