package store_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/token"
)

func loginTo(t *testing.T, s *store.Store, subject, client string) *store.Session {
	t.Helper()
	session := storetest.NewSession(subject, time.Now().Add(time.Hour))
	session.Claims.ClientId = client
	storetest.Create(t, s, session, time.Now())
	return session
}

// revokeClientWithNoSweep acts as a replica that dies once its revoke has returned.
func revokeClientWithNoSweep(t *testing.T, r *storetest.Redis, client string) {
	t.Helper()
	s, relay := r.OpenRelayed(t)
	relay.Hold(t, "scan")
	_, err := s.RevokeClient(t.Context(), client)
	require.NoError(t, err)
}

func TestLoneServer_EveryReplicaSeesEachCutoffAtOnce(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	s := r.Open(t)
	bystander := loginTo(t, s, "alice", "phone")
	for range 3 {
		var sessions []*store.Session
		for i := range 64 {
			sessions = append(sessions, loginTo(t, s, fmt.Sprint("user", i), "web"))
		}
		requireStatus(t, s, store.Live, sessions...) // which caches the cutoffs so far
		revokeClientWithNoSweep(t, r, "web")
		requireStatus(t, s, store.Revoked, sessions...)
		requireStatus(t, s, store.Live, bystander)
	}
	assert.Contains(t, logged(t, s), store.Change{Kind: store.Changed, Hash: loginTo(t, s, "alice", "web").Dependencies()[2]})
}

func TestLoneServer_CountsLeaveOutWhatACutoffEndedThoughNoSweepRan(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	s := r.Open(t)
	fill := func(n int) {
		for i := range n {
			loginTo(t, s, "alice", []string{"web", "phone"}[i%2])
		}
		revokeClientWithNoSweep(t, r, "web")
	}
	fill(100)
	assert.Len(t, list(t, s, "alice", 1000, time.Now()), 50)
	fill(100)
	assert.Empty(t, loginWithLimit(t, s, 101).Kicked)
	fill(100)
	assert.Equal(t, store.Revocation{Count: 151}, storetest.LogOut(t, s, "alice"))
	fill(400)
	assert.True(t, storetest.LogOut(t, s, "alice").Uncounted)
}

func TestRevokingAClientSoonFreesItsSessions(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	s := r.Open(t)
	for i := range 600 {
		loginTo(t, s, fmt.Sprint("user", i%20), "a client's name")
	}
	r.MustOnAll(t, "CONFIG", "SET", "maxmemory", 1)
	_, err := s.RevokeClient(t.Context(), "a client's name")
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		return !strings.Contains(fmt.Sprint(r.Contents(t, "subject", "session")), "a client's name")
	}, 30*time.Second, 50*time.Millisecond)
	assert.Empty(t, r.Contents(t, "index", "births"))
}

func TestUnreadableCutoffsAdmitNobody(t *testing.T) {
	t.Parallel()
	const counters = storetest.Namespace + ":counters:{q6}:births"
	for _, damage := range [][]any{{"SET", counters, "junk"}, {"HSET", counters, "edition", "e", "all", "junk"}} {
		r, s, sessions := startWithRoom(t, "inline")
		r.Must(t, damage...)
		requireStatus(t, s, store.Damaged, sessions...)
	}
}

func TestConcurrentRewritesLoseNothing(t *testing.T) {
	t.Parallel()
	_, s, _ := startWithRoom(t, "spilled")
	sessions := logins(t, s, "alice", 40)
	var group sync.WaitGroup
	for _, edit := range []store.Edit{
		func(c *record.Claims) { c.Plan = strings.Repeat("p", 100) },
		func(c *record.Claims) { c.Scope = "read" },
		func(c *record.Claims) { c.Roles = []string{"viewer"} },
	} {
		group.Go(func() {
			_, err := s.Rewrite(t.Context(), token.TagOf("alice"), edit, time.Now())
			assert.NoError(t, err)
		})
	}
	group.Wait()
	for _, session := range load(t, s, sessions...) {
		assert.Equal(t, &record.Claims{Subject: "alice", Plan: strings.Repeat("p", 100), Scope: "read", Roles: []string{"viewer"}}, session.Claims)
	}
}

func TestALongIndexIsShedWithNoLoginToDoIt(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	s, now := r.Open(t), time.Now()
	lasting := append(logins(t, s, "alice", inlineSessions), create(t, s, now, 1000*time.Hour))
	for range 1100 {
		create(t, s, now, time.Minute)
	}
	require.NoError(t, s.ShedIndexes(t.Context(), now))
	require.EqualValues(t, 1101, r.Must(t, "ZCARD", storetest.IndexKey("alice")))
	for key := range r.Contents(t, "crowded") {
		assert.Positive(t, r.PTTL(t.Context(), key).Val())
	}

	require.NoError(t, s.ShedIndexes(t.Context(), now.Add(time.Minute+11*time.Second)))
	for _, members := range r.Contents(t, "index", "births") {
		assert.Len(t, members, 1)
	}
	assert.Empty(t, r.Contents(t, "crowded"))
	requireStatus(t, s, store.Live, lasting...)
}

func TestARefreshRewritesOnlyTheState(t *testing.T) {
	t.Parallel()
	r, s, sessions := startWithRoom(t, "inline")
	key, serial := storetest.SubjectKey("alice"), string(sessions[0].ID.Serial[:])
	before, lapses := r.HGetAll(t.Context(), key).Val(), r.PExpireTime(t.Context(), key).Val()
	require.Equal(t, store.Rotated, rotate(t, s, sessions[0], time.Now()).Outcome)

	after := r.HGetAll(t.Context(), key).Val()
	assert.NotEqual(t, before[serial], after[serial])
	before[serial] = after[serial]
	assert.Equal(t, before, after)
	assert.Equal(t, lapses, r.PExpireTime(t.Context(), key).Val())
	assert.Equal(t, "listpack", r.Must(t, "OBJECT", "ENCODING", key))
}
