package store_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
)

func loginWithLimit(t *testing.T, s *store.Store, limit int64) store.Creation {
	t.Helper()
	creation, err := s.Create(t.Context(), storetest.NewSession("alice", time.Now().Add(time.Hour)), store.Conditions{MaxSessions: limit}, time.Now())
	require.NoError(t, err)
	return creation
}

func TestTheLimitIsExactUnderConcurrency(t *testing.T) {
	t.Parallel()
	const racers = 200
	for _, conditions := range []store.Conditions{{MaxSessions: 1}, {MaxSessions: 30}, {MaxSessions: 3, RefuseAtLimit: true}, {MaxSessions: 30, RefuseAtLimit: true}} {
		t.Run(fmt.Sprintf("%d, refusing %t", conditions.MaxSessions, conditions.RefuseAtLimit), func(t *testing.T) {
			t.Parallel()
			r := storetest.Deploy(t)
			replicas := []*store.Store{r.Open(t), r.Open(t)}
			var group sync.WaitGroup
			var created, kicked atomic.Int64
			for i := range racers {
				group.Go(func() {
					creation, err := replicas[i%2].Create(t.Context(), storetest.NewSession("alice", time.Now().Add(time.Hour)), conditions, time.Now())
					if kicked.Add(int64(len(creation.Kicked))); err == nil {
						created.Add(1)
					} else if assert.ErrorIs(t, err, store.ErrAtLimit) {
						assert.True(t, conditions.RefuseAtLimit)
					}
				})
			}
			group.Wait()
			assert.Equal(t, conditions.MaxSessions, created.Load()-kicked.Load())
			assert.Len(t, scanLive(t, replicas[0], time.Now()), int(conditions.MaxSessions))
			assert.Len(t, list(t, replicas[0], "alice", 100, time.Now()), int(conditions.MaxSessions))
		})
	}
}

func TestALowLimitKicksManyInSmallStepsAndLogsEach(t *testing.T) {
	t.Parallel()
	s := storetest.Deploy(t).Open(t)
	sessions := logins(t, s, "alice", 400)
	creation := loginWithLimit(t, s, 2)
	assert.Equal(t, idsOf(sessions[:399]), creation.Kicked)
	requireStatus(t, s, store.Kicked, sessions[:399]...)

	subjectChanged := store.Change{Kind: store.Changed, Hash: sessions[0].Dependencies()[1]}
	assert.Equal(t, []store.Change{subjectChanged, subjectChanged, subjectChanged, subjectChanged}, logged(t, s)[400:404])
	loginWithLimit(t, s, 2)
	assert.Equal(t, store.Change{Kind: store.Changed, Hash: sessions[399].Dependencies()[0]}, logged(t, s)[405])
}

func TestLoneServer_AKickWhoseReplyWasLostStillWaitsAndSaysWhy(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	direct := r.Open(t)
	sessions := logins(t, direct, "alice", inlineSessions+1)
	require.NoError(t, direct.OpenLogs(t.Context(), time.Second, time.Minute))
	s, relay := r.OpenRelayed(t)
	relay.Lose("evalsha")

	assert.Equal(t, store.Creation{Kicked: idsOf(sessions[inlineSessions:]), MoreKicked: true, Lease: time.Second}, loginWithLimit(t, s, 1))
	assert.Empty(t, r.Contents(t, "index"))
	requireStatus(t, s, store.Kicked, sessions...)
}

func TestALimitHoldsThoughTheSetOfBirthsIsLost(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	s := r.Open(t)
	sessions := logins(t, s, "alice", inlineSessions+10)
	for key := range r.Contents(t, "births") {
		r.Must(t, "DEL", key)
	}
	assert.Equal(t, idsOf(sessions[:len(sessions)-1]), loginWithLimit(t, s, 2).Kicked)
}

func TestAUseOnItsWayCannotReviveASessionThatALimitPassedOver(t *testing.T) {
	t.Parallel()
	for _, home := range homes {
		t.Run(home, func(t *testing.T) {
			t.Parallel()
			_, s, _ := startWithRoom(t, home)
			before := time.Now().Add(-time.Second)
			idle := storetest.NewSession("alice", before.Add(time.Hour))
			idle.Idles = before.Add(time.Millisecond)
			storetest.Create(t, s, idle, before)
			loginWithLimit(t, s, 100)

			saved, err := s.Touch(t.Context(), []store.Use{{Session: idle.ID, Idles: before.Add(time.Minute)}}, before)
			require.NoError(t, err)
			assert.Equal(t, []bool{false}, saved)
		})
	}
}
