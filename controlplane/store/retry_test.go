package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/token"
)

// runTwice loses the answer to a call's script, and does something else before it is sent again.
func runTwice(t *testing.T, r *storetest.Redis, call func(*store.Store), between func()) {
	t.Helper()
	s, relay := r.OpenRelayed(t)
	held, release := relay.HoldAndLose(t, "evalsha")
	done := make(chan struct{})
	go func() {
		defer close(done)
		call(s)
	}()
	<-held
	between()
	relay.Hold(t, "scan") // no sweep, which would hide a stale cutoff
	release()
	<-done
}

func TestLoneServer_ARetriedCutoffDoesNotVouchForAStaleCache(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	s := r.Open(t)
	revokeClientWithNoSweep(t, r, "so that Redis has the script")
	session := loginTo(t, s, "alice", "web")
	runTwice(t, r, func(relayed *store.Store) {
		_, err := relayed.RevokeClient(t.Context(), "other")
		assert.NoError(t, err)
	}, func() {
		requireStatus(t, s, store.Live, session)
		revokeClientWithNoSweep(t, r, "web")
	})
	requireStatus(t, s, store.Revoked, session)
}

func TestLoneServer_ARetriedSubjectRevokeStillSweepsTheFirstIndex(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	s := r.Open(t)
	storetest.LogOut(t, s, "so that Redis has the script")
	spilled := logins(t, s, "alice", inlineSessions+1)[inlineSessions]
	runTwice(t, r, func(relayed *store.Store) {
		revocation, err := relayed.RevokeSubject(t.Context(), token.TagOf("alice"), nil, time.Now())
		assert.NoError(t, err)
		assert.True(t, revocation.Uncounted)
	}, func() { logins(t, s, "alice", inlineSessions) })

	requireStatus(t, s, store.Revoked, spilled)
	require.Eventually(t, func() bool {
		return r.TTL(t.Context(), storetest.SpilledKey(spilled)).Val() <= 6*time.Minute
	}, 10*time.Second, 20*time.Millisecond)
}

func TestLoneServer_ARetriedReplayIsStillReportedAsOne(t *testing.T) {
	t.Parallel()
	r, s, sessions := withRoom(t, storetest.Start(t), "inline")
	rotate(t, s, storetest.Login(t, s, "so that Redis has the script"), time.Now())
	sessions[0].Refresh[0]++
	runTwice(t, r, func(relayed *store.Store) {
		assert.Equal(t, store.Replayed, rotate(t, relayed, sessions[0], time.Now()).Outcome)
	}, func() {})
}
