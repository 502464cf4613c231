package snapshot

import (
	"bytes"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/feed"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/bloom"
)

func keeperOf(s *store.Store) *Keeper {
	return NewKeeper(s, feed.New(s, time.Second, slog.New(slog.DiscardHandler)), slog.New(slog.DiscardHandler))
}

// start returns a keeper whose snapshot holds a few sessions.
func start(t *testing.T) (*storetest.Redis, *Keeper, []*store.Session) {
	t.Helper()
	r := storetest.Start(t)
	k := keeperOf(r.Open(t))
	sessions := logins(t, k.store, 10)
	tend(t, k)
	return r, k, sessions
}

func logins(t *testing.T, s *store.Store, count int) []*store.Session {
	t.Helper()
	sessions := make([]*store.Session, count)
	for i := range sessions {
		sessions[i] = storetest.Login(t, s, fmt.Sprint("user", i))
	}
	return sessions
}

func tend(t *testing.T, k *Keeper) (edition int64) {
	t.Helper()
	require.NoError(t, k.Tend(t.Context()))
	_, edition = k.Current()
	return edition
}

// requireHeld does as a worker does: it loads the snapshot and adds the deltas.
func requireHeld(t *testing.T, k *Keeper, sessions []*store.Session) {
	t.Helper()
	snapshot, edition := k.Current()
	filter, err := bloom.Read(bytes.NewReader(snapshot))
	require.NoError(t, err)
	require.Equal(t, edition, filter.Edition)
	deltas := &gathering{filter: filter, cursor: filter.Cursor}
	require.NoError(t, k.catchUp(t.Context(), deltas))
	for i, session := range sessions {
		require.True(t, filter.MayHold(session.Digest.Fingerprint()), "session %d is missing", i)
	}
	require.False(t, filter.MayHold(12345), "it passes everything")
}

func TestNoLoginDuringARebuildIsMissed(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	s := r.Open(t)
	sessions := logins(t, s, 600) // several steps of a scan
	for range 30 {
		sessions = append(sessions, storetest.Login(t, s, "spills"))
	}
	k := rebuildInSteps(t, r, func(step int) {
		// New subjects, so that some fall where the scan has already been.
		for i := range 20 {
			sessions = append(sessions, storetest.Login(t, s, fmt.Sprint("late", step, i)))
		}
		if step == 0 {
			time.Sleep(catchUpEvery)
		}
	})
	requireHeld(t, k, sessions)
}

func TestNoTokenThatIsRefreshedDuringARebuildIsMissed(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	s := r.Open(t)
	sessions := logins(t, s, 600)
	k := rebuildInSteps(t, r, func(step int) {
		for _, session := range sessions[min(100*step, 600):min(100*step+100, 600)] {
			session.AccessEnds = session.Ends
			_, err := s.Rotate(t.Context(), &store.Rotation{Session: session, Sealed: []byte("sealed")}, time.Now())
			require.NoError(t, err)
		}
	})
	requireHeld(t, k, sessions)
}

// rebuildInSteps has a new keeper rebuild, and acts after each step of its scans.
func rebuildInSteps(t *testing.T, r *storetest.Redis, act func(step int)) *Keeper {
	t.Helper()
	relayed, relay := r.OpenRelayed(t)
	k := keeperOf(relayed)
	inSteps(t, k, relay, "scan", act)
	return k
}

// inSteps has a keeper tend, and acts while each answer to a command is on its way.
func inSteps(t *testing.T, k *Keeper, relay *storetest.Relay, command string, act func(step int)) {
	t.Helper()
	held, release := relay.Hold(t, command)
	done := make(chan error, 1)
	go func() { done <- k.Tend(t.Context()) }()
	for step := 0; ; step++ {
		select {
		case <-held:
			act(step)
			releaseThis := release
			held, release = relay.Hold(t, command)
			releaseThis()
		case err := <-done:
			require.NoError(t, err)
			require.Greater(t, step, 3)
			return
		}
	}
}

func TestOnlyOneReplicaRebuilds(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	relayed, relay := r.OpenRelayed(t)
	builder, other := keeperOf(relayed), keeperOf(r.Open(t))
	sessions := logins(t, other.store, 10)

	held, release := relay.Hold(t, "scan")
	done := make(chan error, 1)
	go func() { done <- builder.Tend(t.Context()) }()
	<-held
	assert.Zero(t, tend(t, other))
	release()
	require.NoError(t, <-done)

	assert.Equal(t, tend(t, builder), tend(t, other))
	requireHeld(t, other, sessions)
	assert.Equal(t, 3, r.Calls(t, "scan"), "one each for sessions, their earlier tokens and registrations")
}

func TestAFullFilterGrows(t *testing.T) {
	t.Parallel()
	k := keeperOf(storetest.Start(t).Open(t))
	k.minCapacity = 50
	first := tend(t, k)
	small, _ := k.Current()

	sessions := logins(t, k.store, 50)
	assert.Equal(t, first, tend(t, k))
	sessions = append(sessions, logins(t, k.store, 50)...)
	assert.Greater(t, tend(t, k), first)
	large, _ := k.Current()
	assert.Greater(t, len(large), len(small)+200)
	requireHeld(t, k, sessions)
}

func TestAnOldFilterShedsDeadTokens(t *testing.T) {
	t.Parallel()
	r, k, sessions := start(t)
	r.Must(t, "DEL", storetest.SubjectKey("user0"))
	old := k.offer.Load()
	info := *old.info
	info.Edition -= (maxAge + time.Minute).Milliseconds()
	require.NoError(t, k.store.SaveSnapshot(t.Context(), &info, old.snapshot, time.Hour))

	tend(t, k)
	requireHeld(t, k, sessions[1:])
	snapshot, _ := k.Current()
	filter, err := bloom.Read(bytes.NewReader(snapshot))
	require.NoError(t, err)
	assert.False(t, filter.MayHold(sessions[0].Digest.Fingerprint()))
}

func TestASnapshotAdvancesBeforeTheLogIsTrimmed(t *testing.T) {
	t.Parallel()
	r, k, sessions := start(t)
	edition := tend(t, k)
	sessions = append(sessions, storetest.Login(t, k.store, "alice"))
	r.Append(t, "alice", store.Changed, maxLag)

	assert.Equal(t, edition, tend(t, k), "workers need not fetch it again")
	r.Must(t, "XTRIM", storetest.LogKey("alice"), "MAXLEN", 1)
	requireHeld(t, k, sessions)
}

func TestALoginDuringAnAdvanceCausesNoRebuild(t *testing.T) {
	t.Parallel()
	r, direct, sessions := start(t)
	edition := tend(t, direct)
	r.Append(t, "alice", store.Changed, maxLag+10)
	relayed, relay := r.OpenRelayed(t)
	k := keeperOf(relayed)

	inSteps(t, k, relay, "xrange", func(int) { sessions = append(sessions, logins(t, direct.store, 5)...) }) // in other shards
	assert.Equal(t, edition, tend(t, k))
	requireHeld(t, k, sessions)
}

func TestARebuildWithdrawsASnapshotThatTheLogHasLeftBehind(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	s := r.Open(t)
	relayed, relay := r.OpenRelayed(t)
	k := keeperOf(relayed)
	k.minCapacity = 50
	first := tend(t, k)
	logins(t, s, 600)
	r.Append(t, "alice", store.Changed, maxLag) // more than a replica holds of the log

	inSteps(t, k, relay, "scan", func(step int) {
		switch _, offered := k.Current(); step {
		case 0:
			assert.Equal(t, first, offered)
			r.Must(t, "XTRIM", storetest.LogKey("alice"), "MAXLEN", 1)
			time.Sleep(catchUpEvery)
		case 1:
			assert.Zero(t, offered)
		}
	})
	assert.Greater(t, tend(t, k), first)
}

func TestASnapshotThatCannotAdvanceIsRebuilt(t *testing.T) {
	t.Parallel()
	r, k, sessions := start(t)
	r.Append(t, "alice", store.Changed, maxLag+10)
	r.Must(t, "XDEL", storetest.LogKey("alice"), "1-2000")
	tend(t, k)
	requireHeld(t, k, sessions)
}

func TestAFlushIsRecoveredFrom(t *testing.T) {
	t.Parallel()
	r, k, _ := start(t)
	r.Must(t, "FLUSHALL")
	sessions := logins(t, k.store, 10)
	tend(t, k)
	requireHeld(t, k, sessions)
}

func TestADamagedSnapshotIsRebuiltAndNeverOffered(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(snapshot []byte) (field string, value []byte){
		"garbled description": func([]byte) (string, []byte) { return "info", []byte{255} },
		"no bytes":            func([]byte) (string, []byte) { return "bytes", nil },
		"cut short":           func(snapshot []byte) (string, []byte) { return "bytes", snapshot[:1000] },
		"cleared bits": func(snapshot []byte) (string, []byte) {
			clear(snapshot[1000:])
			return "bytes", snapshot
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, k, sessions := start(t)
			snapshot, _ := k.Current()
			field, value := damage(bytes.Clone(snapshot))
			r.Must(t, "HSET", storetest.SnapshotKey, field, value)

			replica := keeperOf(k.store)
			tend(t, replica)
			requireHeld(t, replica, sessions)
		})
	}
}

func TestADeadLockHolderOnlyDelaysARebuild(t *testing.T) {
	t.Parallel()
	k := keeperOf(storetest.Start(t).Open(t))
	sessions := logins(t, k.store, 10)
	hold := func(d time.Duration) {
		held, err := k.store.HoldSnapshotLock(t.Context(), "dead", d)
		require.NoError(t, err)
		require.True(t, held)
	}
	hold(time.Hour)
	assert.Zero(t, tend(t, k))

	hold(time.Millisecond)
	time.Sleep(5 * time.Millisecond)
	tend(t, k)
	requireHeld(t, k, sessions)
}
