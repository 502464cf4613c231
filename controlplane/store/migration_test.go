package store_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
	"github.com/tokengate/tokengate/shared/token"
)

var threePrimaries = redisgroup.Options{Mode: redisgroup.Cluster, Primaries: 3, Replicas: 1}

// scanWhole returns the digests that a scan finds, or an error if it may have missed any.
func scanWhole(ctx context.Context, s *store.Store) (map[token.Digest]bool, error) {
	found, finish := map[token.Digest]bool{}, s.WatchScan()
	for from := uint64(0); ; {
		digests, next, err := s.ScanDigests(ctx, from)
		if err != nil {
			return nil, err
		}
		for _, digest := range digests {
			found[digest] = true
		}
		if from = next; next == 0 {
			return found, finish(ctx)
		}
	}
}

func countMissing(found map[token.Digest]bool, sessions []*store.Session) (missing int) {
	for _, session := range sessions {
		if !found[session.Digest] {
			missing++
		}
	}
	return missing
}

func TestAScanFindsTheSessionsOfEveryShard(t *testing.T) {
	t.Parallel()
	s := storetest.Deploy(t).Open(t)
	var sessions []*store.Session
	for i := range 1000 { // several batches on each of three primaries
		sessions = append(sessions, storetest.Login(t, s, fmt.Sprint("user", i)))
	}
	found, err := scanWhole(t.Context(), s)
	require.NoError(t, err)
	assert.Zero(t, countMissing(found, sessions))
}

func TestFault_MovingSlotsUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	r := storetest.StartGroup(t, threePrimaries)
	s := r.Open(t)
	traffic := startTraffic(t, s)

	// A scan may fail while keys move, but one that succeeds is whole.
	scan := func() error {
		before := traffic.sessions(store.Live)
		found, err := scanWhole(t.Context(), s)
		if err == nil {
			assert.Zero(t, countMissing(found, before))
		}
		return err
	}
	for _, shard := range []int{0, 6, 15, 0, 6, 15} { // one from each primary, twice
		moved, slot := make(chan error, 1), r.SlotOf(t, subjectOfEachShard()[shard])
		go func() { moved <- r.Group.MoveSlot(t.Context(), slot) }()
		for len(moved) == 0 {
			_ = scan()
		}
		require.NoError(t, <-moved)
		require.NoError(t, r.Group.AwaitHealthy(t.Context()))
	}
	traffic.finish(t)
	eventually(t, scan)
}

func TestFault_ASlotThatIsStuckHalfMovedIsStillRead(t *testing.T) {
	t.Parallel()
	r := storetest.StartGroup(t, threePrimaries)
	s := r.Open(t)
	sessions := logins(t, s, "alice", inlineSessions+2)
	live, ended := sessions[1:inlineSessions+1], []*store.Session{sessions[0], sessions[inlineSessions+1]}
	for _, session := range ended {
		revoke(t, s, session, time.Now())
	}
	require.NoError(t, s.OpenLogs(t.Context(), time.Second, time.Hour))
	changes := logged(t, s)

	migration, err := r.Group.BeginMigration(t.Context(), r.SlotOf(t, "alice"))
	require.NoError(t, err)
	keys, err := migration.From.Client.ClusterGetKeysInSlot(t.Context(), migration.Slot, 100).Result()
	require.NoError(t, err)
	require.Contains(t, keys, storetest.LogKey("alice"))
	for _, key := range keys {
		require.NoError(t, migration.Move(t.Context(), key))
		require.NoError(t, s.OpenLogs(t.Context(), time.Second, time.Hour), key)
		assert.Equal(t, changes, logged(t, s), key)
		requireStatus(t, s, store.Live, live...)
		requireStatus(t, s, store.Revoked, ended...)
		requireStatus(t, s, store.Absent, storetest.NewSession("alice", time.Now()))
		_, err := scanWhole(t.Context(), s)
		assert.Error(t, err, "a scan cannot know that it is whole")
	}

	// A write waits for the slot.
	revoked := make(chan error)
	go func() { revoked <- writesOf(t, s, live[0])["revoke"]() }()
	time.Sleep(100 * time.Millisecond)
	require.NoError(t, migration.Finish(t.Context()))
	require.NoError(t, <-revoked)
	requireStatus(t, s, store.Revoked, live[0])
}

func TestFault_MovingTheSlotOfAFenceStopsNothing(t *testing.T) {
	t.Parallel()
	r := storetest.StartGroup(t, threePrimaries)
	s := r.Open(t)
	session := storetest.Login(t, s, "alice")
	primary := r.PrimaryOf(t, "alice").Client
	fences := primary.Keys(t.Context(), "*:fence:*").Val()
	require.Len(t, fences, 1)
	migration, err := r.Group.BeginMigration(t.Context(), int(primary.ClusterKeySlot(t.Context(), fences[0]).Val()))
	require.NoError(t, err)
	require.NoError(t, migration.Move(t.Context(), fences[0]))
	readsOf(t, s, session).awaitSuccess(t)
	writesOf(t, s, session).awaitSuccess(t)
}
