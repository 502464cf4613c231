package store_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
)

// patience bounds a wait for what must happen, so that a test fails rather than hangs.
const patience = time.Minute

// eventually repeats a call until it succeeds.
func eventually(t *testing.T, call func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if err := call(); err == nil || time.Now().After(deadline) {
			require.NoError(t, err)
			return
		}
	}
}

// traffic issues, revokes, loads and follows the logs while a test makes faults. Any call
// may fail, but what one has confirmed or shown must stay true.
type traffic struct {
	store  *store.Store
	rounds [store.Shards]atomic.Int64 // in which no call failed
	stop   func()

	mu        sync.Mutex
	confirmed map[*store.Session]store.Status
}

func startTraffic(t *testing.T, s *store.Store) *traffic {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	tr := &traffic{store: s, confirmed: map[*store.Session]store.Status{}, stop: func() { cancel(); callers.Wait() }}
	t.Cleanup(tr.stop)
	repeat := func(step func()) {
		callers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				step()
			}
		})
	}

	eventually(t, func() error { return s.OpenLogs(ctx, time.Second, time.Hour) })
	for subjects := range slices.Chunk(subjectOfEachShard(), 4) {
		repeat(func() {
			for _, subject := range subjects {
				tr.round(ctx, t, subject)
			}
		})
	}
	var cursor store.Cursor
	repeat(func() { tr.follow(ctx, t, &cursor) })
	tr.awaitService(t)
	return tr
}

func subjectOfEachShard() []string {
	subjects := make([]string, store.Shards)
	for i := 0; slices.Contains(subjects, ""); i++ {
		subject := fmt.Sprint("user", i)
		subjects[storetest.ShardOf(subject)] = subject
	}
	return subjects
}

// round logs a subject in twice and out once.
func (tr *traffic) round(ctx context.Context, t *testing.T, subject string) {
	t.Helper()
	kept, ended := storetest.NewSession(subject, time.Now().Add(time.Hour)), storetest.NewSession(subject, time.Now().Add(time.Hour))
	if _, err := tr.store.Create(ctx, kept, store.Conditions{}, time.Now()); err != nil {
		return
	}
	tr.confirm(kept, store.Live)
	if _, err := tr.store.Create(ctx, ended, store.Conditions{}, time.Now()); err != nil {
		return
	}
	if _, err := tr.store.RevokeSession(ctx, ended.ID, time.Now()); err != nil {
		return
	}
	tr.confirm(ended, store.Revoked)
	if loaded, err := tr.store.Load(ctx, idsOf([]*store.Session{kept, ended})); err == nil {
		assert.Equal(t, []store.Status{store.Live, store.Revoked}, []store.Status{loaded[0].Status, loaded[1].Status})
		tr.rounds[storetest.ShardOf(subject)].Add(1)
	}
}

func (tr *traffic) confirm(session *store.Session, status store.Status) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.confirmed[session] = status
}

func (tr *traffic) follow(ctx context.Context, t *testing.T, cursor *store.Cursor) {
	t.Helper()
	runs, err := tr.store.ReadFrom(ctx, cursor, 1000)
	if err != nil {
		return
	}
	for shard, run := range runs {
		_, continues := run.After(cursor[shard])
		assert.True(t, continues || cursor[shard] == store.Position{}, "the log of shard %d has lost an entry that was read", shard)
		if len(run) > 0 {
			cursor[shard] = run.Last()
		}
	}
}

// awaitService waits until every shard has served a round that began after the call.
func (tr *traffic) awaitService(t *testing.T) {
	t.Helper()
	var before [store.Shards]int64
	for shard := range before {
		before[shard] = tr.rounds[shard].Load()
	}
	eventually(t, func() error {
		for shard := range before {
			if tr.rounds[shard].Load() < before[shard]+2 { // the first may have begun before
				return fmt.Errorf("shard %d is not served", shard)
			}
		}
		return nil
	})
}

// sessions returns those that have been confirmed with a status so far.
func (tr *traffic) sessions(status store.Status) []*store.Session {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(tr.confirmed)), func(s *store.Session) bool { return tr.confirmed[s] != status })
}

// finish requires that service has come back, and that nothing confirmed is lost.
func (tr *traffic) finish(t *testing.T) {
	t.Helper()
	tr.awaitService(t)
	tr.stop()
	for _, status := range []store.Status{store.Live, store.Revoked} {
		var loaded []store.Session
		eventually(t, func() (err error) {
			loaded, err = tr.store.Load(t.Context(), idsOf(tr.sessions(status)))
			return err
		})
		total := len(loaded)
		lost := slices.DeleteFunc(loaded, func(s store.Session) bool { return s.Status == status })
		assert.Equal(t, 0, len(lost), "lost, of %d confirmed with status %d", total, status) //nolint:testifylint // Empty would print them all
	}
}
