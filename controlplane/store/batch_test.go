package store_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
)

func TestLoneServer_ConcurrentCallersShareRoundTripsAndKeepTheirOwnAnswers(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	s := r.Open(t)
	sessions := make([]*store.Session, 200)
	for i := range sessions {
		sessions[i] = storetest.Login(t, s, fmt.Sprint("user", i))
	}
	reads := func() int {
		n, err := strconv.Atoi(r.InfoMap(t.Context(), "stats").Item("Stats", "total_reads_processed"))
		require.NoError(t, err)
		return n
	}

	before := reads()
	r.Must(t, "CLIENT", "PAUSE", 300) // so that they queue
	var group sync.WaitGroup
	for _, session := range sessions {
		group.Go(func() {
			loaded, err := s.Load(t.Context(), idsOf([]*store.Session{session}))
			if assert.NoError(t, err) {
				assert.Equal(t, session.Claims, loaded[0].Claims)
			}
		})
	}
	group.Wait()
	assert.Less(t, reads()-before, len(sessions)/2)
}

func TestLoneServer_AQueuedWriteThatTimedOutIsNeverSent(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	s := r.Open(t)
	storetest.Login(t, s, "bob")
	require.NoError(t, r.Server.Signal(syscall.SIGSTOP))

	// These take the lanes.
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { storetest.Login(t, s, "bob") })
	}
	time.Sleep(300 * time.Millisecond)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	late := storetest.NewSession("alice", time.Now().Add(time.Hour))
	_, err := s.Create(ctx, late, store.Conditions{}, time.Now())
	require.ErrorIs(t, err, context.DeadlineExceeded)

	require.NoError(t, r.Server.Signal(syscall.SIGCONT))
	group.Wait()
	storetest.Login(t, s, "bob")
	requireStatus(t, s, store.Absent, late)
}
