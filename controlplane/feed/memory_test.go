package feed_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/feed"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/token"
)

// reloadable is a Redis that can go back to its last SAVE with no restart, so that only the log shows it.
func reloadable(t *testing.T) (r *storetest.Redis, s *store.Store, f *feed.Feed, goBack func()) {
	t.Helper()
	r = storetest.Start(t, "--enable-debug-command", "local")
	s = r.Open(t)
	f = feed.New(s, lease, quiet)
	require.NoError(t, f.Follow(t.Context()))
	return r, s, f, func() {
		require.NoError(t, f.Follow(t.Context()))
		r.Must(t, "DEBUG", "RELOAD", "NOSAVE")
		require.NoError(t, f.Follow(t.Context()))
	}
}

func statusOf(t *testing.T, s *store.Store, session *store.Session) store.Status {
	t.Helper()
	loaded, err := s.Load(t.Context(), []token.SessionID{session.ID})
	require.NoError(t, err)
	return loaded[0].Status
}

func TestARevocationIsRememberedThoughManyEntriesFollowBeforeTheNextRead(t *testing.T) {
	t.Parallel()
	r, s, _, goBack := reloadable(t)
	session := storetest.Login(t, s, "alice")
	r.Must(t, "SAVE")
	storetest.LogOut(t, s, "alice")
	r.Append(t, "alice", store.Issued, 5000)
	goBack()
	assert.Equal(t, store.Revoked, statusOf(t, s, session))
}

func TestASessionThatAReplayEndedIsWrittenBack(t *testing.T) {
	t.Parallel()
	r, s, _, goBack := reloadable(t)
	session := storetest.Login(t, s, "alice")
	r.Must(t, "SAVE")
	result, err := s.Rotate(t.Context(), &store.Rotation{Session: session, Presented: token.Digest{1}}, time.Now())
	require.NoError(t, err)
	require.Equal(t, store.Replayed, result.Outcome)
	goBack()
	assert.Equal(t, store.Revoked, statusOf(t, s, session))
}

func TestASubjectsRevokeThatRanTwiceIsWrittenBack(t *testing.T) {
	t.Parallel()
	r, s, _, goBack := reloadable(t)
	storetest.LogOut(t, s, "so that Redis has the script")
	var session *store.Session
	for range 30 { // so that there is an index, by which the second run knows itself
		session = storetest.Login(t, s, "alice")
	}
	r.Must(t, "SAVE")
	relayed, relay := r.OpenRelayed(t)
	relay.Lose("evalsha")
	require.True(t, storetest.LogOut(t, relayed, "alice").Uncounted)
	goBack()
	assert.Equal(t, store.Revoked, statusOf(t, s, session))
}

func TestOnlyWhatWasLostIsWrittenBack(t *testing.T) {
	t.Parallel()
	r, s, _, goBack := reloadable(t)
	logOutSparing := func(serial byte) {
		_, err := s.RevokeSubject(t.Context(), token.TagOf("alice"), &token.Serial{serial}, time.Now())
		require.NoError(t, err)
	}
	for serial := range byte(200) {
		logOutSparing(serial)
	}
	r.Must(t, "SAVE")
	logOutSparing(200)
	logOutSparing(200)
	before := r.Calls(t, "zscan")
	goBack()
	assert.Equal(t, 1, r.Calls(t, "zscan")-before, "the two that were lost share one walk")
}

func TestADamagedKeyDoesNotHoldUpAWriteBack(t *testing.T) {
	t.Parallel()
	r, s, _, goBack := reloadable(t)
	session := storetest.Login(t, s, "alice")
	r.Must(t, "SET", storetest.IndexKey("alice"), "junk")
	r.Must(t, "SAVE")
	r.Must(t, "DEL", storetest.IndexKey("alice"))
	storetest.LogOut(t, s, "alice")
	goBack()
	assert.Equal(t, store.Revoked, statusOf(t, s, session))
}

func TestTheMemoryKeepsOnlyTheLatestRevocations(t *testing.T) {
	t.Parallel()
	r, s, f, goBack := reloadable(t)
	first, last := storetest.Login(t, s, "alice"), storetest.Login(t, s, "alice")
	r.Must(t, "SAVE")
	revoke := func(id token.SessionID) {
		_, err := s.RevokeSession(t.Context(), id, time.Now())
		require.NoError(t, err)
	}
	revoke(first.ID)
	require.NoError(t, f.Follow(t.Context()))
	r.Must(t, "EVAL", `
		local entry = redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1][2][2]
		for _ = 1, 16000 do
			redis.call('XADD', KEYS[1], '1-*', 'e', entry:sub(1, -9) .. 'nobodys.')
		end
		return 0`, 1, storetest.LogKey("alice"))
	revoke(last.ID)
	goBack()
	assert.Equal(t, store.Live, statusOf(t, s, first))
	assert.Equal(t, store.Revoked, statusOf(t, s, last))
}

func TestALogThatGoesBackWhileItIsCaughtUpWithFailsOneReadOnly(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t, "--enable-debug-command", "local")
	s, relay := r.OpenRelayed(t)
	f := feed.New(s, lease, quiet)
	require.NoError(t, f.Follow(t.Context()))
	r.Append(t, "alice", store.Issued, 1500)
	r.Must(t, "SAVE")
	r.Append(t, "alice", store.Issued, 3000)

	held, release := relay.Hold(t, "xrange")
	done := make(chan error)
	go func() { done <- f.Follow(t.Context()) }()
	<-held
	r.Must(t, "DEBUG", "RELOAD", "NOSAVE")
	release()
	require.ErrorContains(t, <-done, "changed again")
	assert.NoError(t, f.Follow(t.Context()))
}
