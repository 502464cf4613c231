package feed_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/feed"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/wire"
)

func TestASyncIsAnsweredFromAReadThatBeganAfterItArrived(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	relayed, relay := r.OpenRelayed(t)
	f := feed.New(relayed, lease, quiet)
	cursor := tail(t, f)

	held, release := relay.Hold(t, "xrevrange")
	arrive(t, f, cursor)
	<-held
	event := logOut(t, r.Open(t), "alice")
	finish := arrive(t, f, cursor)
	release()

	answer, err := finish()
	require.NoError(t, err)
	assert.Equal(t, []*wire.Event{event}, answer.Events)
}

func TestConcurrentSyncsShareARead(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	relayed, relay := r.OpenRelayed(t)
	f := feed.New(relayed, lease, quiet)
	cursor := tail(t, f)
	before := r.Calls(t, "xrevrange")

	held, release := relay.Hold(t, "xrevrange")
	arrive(t, f, cursor)
	<-held
	var finishes []func() (*wire.SyncResponse, error)
	for range 20 {
		finishes = append(finishes, arrive(t, f, cursor))
	}
	release()
	for _, finish := range finishes {
		_, err := finish()
		require.NoError(t, err)
	}
	// Two reads, and a third if the held one timed out as they gathered.
	assert.LessOrEqual(t, r.Calls(t, "xrevrange")-before, 3*store.Shards)
}

func TestAnOutageGrantsNoLeaseAndLosesNoEvent(t *testing.T) {
	t.Parallel()
	r, s, f := start(t)
	cursor := tail(t, f)
	event := logOut(t, s, "alice")

	r.Must(t, "ACL", "SETUSER", "default", "-xrevrange")
	_, err := f.Sync(t.Context(), &wire.SyncRequest{Cursor: cursor})
	require.Error(t, err)
	r.Must(t, "ACL", "SETUSER", "default", "+xrevrange")
	assert.Equal(t, []*wire.Event{event}, ask(t, f, cursor, nil).Events)
}

func TestARevokeLearnsTheLongestLeaseInUse(t *testing.T) {
	t.Parallel()
	r, s, short := start(t)
	tail(t, feed.New(r.Open(t), 9*time.Second, quiet))
	tail(t, short)
	for _, subject := range []string{"alice", "bob", "carol"} {
		assert.Equal(t, 9*time.Second, storetest.LogOut(t, s, subject).Lease)
	}
}

func TestALeaseThatIsNoLongerGrantedStopsCounting(t *testing.T) {
	t.Parallel()
	_, s, f := start(t)
	require.NoError(t, s.OpenLogs(t.Context(), 9*time.Second, time.Millisecond))
	time.Sleep(5 * time.Millisecond)
	tail(t, f)
	assert.Equal(t, lease, storetest.LogOut(t, s, "alice").Lease)
}

func TestALeaseIsAnnouncedAgainWhenAnotherReplicaReopensFlushedLogs(t *testing.T) {
	t.Parallel()
	r, s, short := start(t)
	long := feed.New(r.Open(t), 9*time.Second, quiet)
	tail(t, long)
	r.Must(t, "FLUSHALL")
	tail(t, short)

	require.EqualValues(t, 9000, ask(t, long, nil, nil).LeaseMs)
	assert.Equal(t, 9*time.Second, storetest.LogOut(t, s, "alice").Lease)
}

// Such an entry has the zero position, as a replica that has read nothing does.
func TestALogThatBeginsWithAnUnreadableEntryIsFollowed(t *testing.T) {
	t.Parallel()
	r, s, f := start(t)
	r.Must(t, "XADD", storetest.LogKey("alice"), "1-0", "e", "junk")
	cursor := tail(t, f)
	event := logOut(t, s, "alice")
	assert.Equal(t, []*wire.Event{event}, ask(t, f, cursor, nil).Events)
}
