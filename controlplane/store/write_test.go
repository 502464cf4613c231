package store_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/token"
)

func TestClaimsUpTo2KBKeepTheCompactEncoding(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	s := r.Open(t)
	for _, size := range []int{2048, 63, 64, 65, 128, 129, 2047, 2048} {
		session := storetest.NewSession("alice", time.Now().Add(time.Hour))
		for session.Claims.SizeVT() < size {
			session.Claims.Name += "n"
		}
		storetest.Create(t, s, session, time.Now())
		assert.Equal(t, *session, load(t, s, session)[0])
		assert.Equal(t, "listpack", r.Must(t, "OBJECT", "ENCODING", homeOf(t, r, session)))
	}
}

func TestLoneServer_AScriptWhoseReplyWasLostChangesNothingMore(t *testing.T) {
	t.Parallel()
	for _, home := range homes {
		t.Run(home, func(t *testing.T) {
			t.Parallel()
			r, direct, others := withRoom(t, storetest.Start(t), home)
			storetest.LogOut(t, direct, "nobody") // so that Redis has the scripts, and the lost run is a real one
			revoke(t, direct, storetest.NewSession("nobody", time.Now()), time.Now())
			s, relay := r.OpenRelayed(t)
			twice := func(write func()) {
				before := r.Calls(t, "evalsha")
				relay.Lose("evalsha")
				write()
				require.Equal(t, before+2, r.Calls(t, "evalsha"))
			}

			var session *store.Session
			entries := len(logged(t, s))
			twice(func() { session = storetest.Login(t, s, "alice") })
			assert.Len(t, logged(t, s), entries+1)
			assert.Len(t, list(t, s, "alice", 100, time.Now()), len(others)+1)

			rotate(t, direct, others[0], time.Now())
			twice(func() {
				assert.Equal(t, store.Repeated, rotate(t, s, session, time.Now()).Outcome, "it is not taken for a theft")
			})

			twice(func() { revoke(t, s, session, time.Now()) })
			requireStatus(t, s, store.Revoked, session)
			requireStatus(t, s, store.Live, others...)

			twice(func() { storetest.LogOut(t, s, "alice") })
			requireStatus(t, s, store.Revoked, others...)
		})
	}
}

func TestALateSecondCreateDoesNotUndoARevoke(t *testing.T) {
	t.Parallel()
	for _, home := range homes {
		t.Run(home, func(t *testing.T) {
			t.Parallel()
			r, s, _ := startWithRoom(t, home)
			session := storetest.Login(t, s, "alice")
			storetest.LogOut(t, s, "alice")
			kinds := []string{"subject", "session", "index", "births", "counters", "log"} // not what is being swept
			before := r.Contents(t, kinds...)
			storetest.Create(t, s, session, time.Now())
			assert.Equal(t, before, r.Contents(t, kinds...))
		})
	}
}

func TestALoginInTheMillisecondOfASubjectsRevokeWorks(t *testing.T) {
	t.Parallel()
	for _, home := range homes {
		t.Run(home, func(t *testing.T) {
			t.Parallel()
			_, s, others := startWithRoom(t, home)
			now := time.Now()
			old := create(t, s, now, time.Hour)
			_, err := s.RevokeSubject(t.Context(), old.ID.Subject, nil, now)
			require.NoError(t, err)
			requireStatus(t, s, store.Live, create(t, s, now, time.Hour))
			requireStatus(t, s, store.Revoked, append(others, old)...)
		})
	}
}

func TestARevokeIsLoggedEvenWhenItFindsNothing(t *testing.T) {
	t.Parallel()
	s := storetest.Deploy(t).Open(t)
	never := storetest.NewSession("alice", time.Now())
	assert.Zero(t, revoke(t, s, never, time.Now()))
	assert.Zero(t, storetest.LogOut(t, s, "alice").Count)

	var want []store.Change
	for _, hash := range never.Dependencies() {
		want = append(want, store.Change{Kind: store.Changed, Hash: hash})
	}
	assert.Equal(t, want, logged(t, s))
}

// The other replicas, and the proxies, still take the session for live.
func TestAReplicaWhoseClockIsAheadStillRevokes(t *testing.T) {
	t.Parallel()
	for _, home := range homes {
		t.Run(home, func(t *testing.T) {
			t.Parallel()
			_, s, _ := startWithRoom(t, home)
			now := time.Now()
			first, second := create(t, s, now, 5*time.Second), create(t, s, now, 5*time.Second)
			ahead := now.Add(10 * time.Second)

			assert.Zero(t, revoke(t, s, first, ahead))
			requireStatus(t, s, store.Revoked, first)
			_, err := s.RevokeSubject(t.Context(), token.TagOf("alice"), nil, ahead)
			require.NoError(t, err)
			requireStatus(t, s, store.Revoked, second)
		})
	}
}

func TestATombstoneKeepsNoClaimsAndGoesSoon(t *testing.T) {
	t.Parallel()
	for _, home := range homes {
		t.Run(home, func(t *testing.T) {
			t.Parallel()
			r, s, _ := startWithRoom(t, home)
			session := storetest.NewSession("alice", time.Now().Add(1000*time.Hour))
			session.Claims.Name = "Alice Liddell"
			storetest.Create(t, s, session, time.Now())
			revoke(t, s, session, time.Now())

			home := homeOf(t, r, session)
			assert.NotContains(t, strings.Join(r.HVals(t.Context(), home).Val(), ""), "Liddell")
			assert.Less(t, r.PTTL(t.Context(), home).Val(), 2*time.Hour)
		})
	}
}

func TestALoginShedsExpiredSessions(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	s := r.Open(t)
	old := logins(t, s, "alice", inlineSessions+10)
	later := time.Now().Add(time.Hour + time.Minute)

	create(t, s, later, time.Hour)
	requireStatus(t, s, store.Absent, old[:inlineSessions]...)
	assert.EqualValues(t, 2, r.Must(t, "HLEN", storetest.SubjectKey("alice")))

	for range inlineSessions {
		create(t, s, later, time.Hour)
	}
	assert.EqualValues(t, 1, r.Must(t, "ZCARD", storetest.IndexKey("alice")))
}

func TestRevokingASubjectSoonFreesItsSpilledSessions(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	s := r.Open(t)
	sessions := logins(t, s, "machine", 600)
	r.MustOnAll(t, "CONFIG", "SET", "maxmemory", 1)
	_, err := s.RevokeSubject(t.Context(), sessions[0].ID.Subject, nil, time.Now())
	require.NoError(t, err)

	require.Eventually(t, func() bool {
		return !slices.ContainsFunc(r.KeysLike(t, "*"), func(key string) bool {
			return !strings.Contains(key, ":log:") && !strings.Contains(key, ":standing:") && r.TTL(t.Context(), key).Val() > 6*time.Minute
		})
	}, 30*time.Second, 20*time.Millisecond)
	requireStatus(t, s, store.Revoked, sessions...)
}
