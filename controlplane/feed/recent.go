package feed

import (
	"context"
	"errors"
	"slices"

	"github.com/tokengate/tokengate/controlplane/store"
)

// recentSize is how many entries of each shard a replica keeps, at most. Busy
// workers stand within them, so their syncs share one read whatever their cursors.
const recentSize = 4 * pageSize

// Recent is the end of each shard's log. Entries are never changed in place, so a
// copy stays valid while the original is extended.
type Recent [store.Shards]store.Run

// Tail returns the cursor at its end.
func (r *Recent) Tail() *store.Cursor {
	var tail store.Cursor
	for shard, run := range r {
		if len(run) > 0 {
			tail[shard] = run.Last()
		}
	}
	return &tail
}

// extend reports whether every run continues what was there. One that does not replaces it.
func (r *Recent) extend(runs *[store.Shards]store.Run) (allContinue bool) {
	tail, allContinue := r.Tail(), true
	for shard, run := range runs {
		added, continues := run.After(tail[shard])
		switch {
		case !continues, len(r[shard]) == 0:
			r[shard], allContinue = run, false
		case len(r[shard])+len(added) > recentSize:
			r[shard] = slices.Concat(r[shard][pageSize:], added)
		default:
			r[shard] = append(r[shard], added...)
		}
	}
	return allContinue
}

// Page is what follows a cursor.
type Page struct {
	Runs     [store.Shards]store.Run
	End      store.Cursor
	Complete bool // it reaches the tail of every shard
}

// Changes yields the page's changes.
func (p *Page) Changes(yield func(store.Change) bool) {
	for _, run := range &p.Runs {
		for _, entry := range run {
			if !yield(entry.Change) {
				return
			}
		}
	}
}

// Fingerprints returns those of the tokens that the page says were issued.
func (p *Page) Fingerprints() []uint64 {
	var fingerprints []uint64
	for change := range p.Changes {
		if change.Kind == store.Issued {
			fingerprints = append(fingerprints, change.Hash)
		}
	}
	return fingerprints
}

// ErrLost means that the log does not continue from a cursor: it was trimmed,
// flushed or rolled back, or the cursor never came from it.
var ErrLost = errors.New("the change log does not continue from the cursor")

// Since returns what follows an encoded cursor, up to recent's end or beyond.
func (f *Feed) Since(ctx context.Context, recent *Recent, cursor []byte) (*Page, error) {
	return f.since(ctx, recent, cursor, pageSize)
}

// Verify returns ErrLost unless the log still holds an encoded cursor.
func (f *Feed) Verify(ctx context.Context, recent *Recent, cursor []byte) error {
	_, err := f.since(ctx, recent, cursor, 1)
	return err
}

// since reads at most limit entries of each shard, if it has to turn to Redis.
func (f *Feed) since(ctx context.Context, recent *Recent, cursor []byte, limit int) (*Page, error) {
	from, ok := store.ParseCursor(cursor)
	if !ok {
		return nil, ErrLost
	}
	runs := [store.Shards]store.Run(*recent)
	for shard := range from {
		if from[shard].Number < recent[shard][0].Number {
			var err error
			if runs, err = f.store.ReadFrom(ctx, &from, limit); err != nil {
				return nil, err
			}
			break
		}
	}

	page := &Page{Complete: true}
	for shard, run := range &runs {
		if page.Runs[shard], ok = run.After(from[shard]); !ok {
			return nil, ErrLost
		}
		page.End[shard] = run.Last()
		page.Complete = page.Complete && run.Last().Number >= recent[shard].Last().Number
	}
	return page, nil
}
