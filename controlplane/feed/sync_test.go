package feed_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/feed"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/wire"
)

func TestOnlyAnAnswerThatReachesEveryTailGrantsALease(t *testing.T) {
	t.Parallel()
	const backlog = 2500
	r, s, f := start(t)
	answer := ask(t, f, nil, nil)
	r.Append(t, "alice", store.Changed, backlog)
	logOut(t, s, "bob")

	for seen := 0; seen < backlog+1; {
		answer = ask(t, f, answer.Cursor, answer.Cursor)
		require.False(t, answer.Restart)
		require.NotEmpty(t, answer.Events)
		require.Less(t, len(answer.Events), backlog, "the backlog must take several answers")
		seen += len(answer.Events)
		assert.Equal(t, seen == backlog+1, answer.LeaseMs == leaseMs, "lease after %d events", seen)
		assert.Equal(t, seen == backlog+1, answer.Bloom.Complete, "Bloom delta after %d events", seen)
	}
}

func TestNoEventIsLostAsAReplicaForgetsOldEntries(t *testing.T) {
	t.Parallel()
	r, _, f := start(t)
	first := tail(t, f)
	cursor := first
	for range 10 {
		r.Append(t, "alice", store.Changed, 500)
		answer := ask(t, f, cursor, nil)
		require.Len(t, answer.Events, 500)
		cursor = answer.Cursor
	}
	assert.Zero(t, r.Calls(t, "xrange"), "a worker that keeps up costs no read of its own")
	assert.False(t, ask(t, f, first, nil).Restart)
}

// Were an untouched log an empty cursor, a flush would bring it back unchanged.
func TestThereIsNoEmptyCursor(t *testing.T) {
	t.Parallel()
	r, s, f := start(t)
	first := ask(t, f, nil, nil)
	assert.True(t, first.Restart)
	assert.Equal(t, leaseMs, first.LeaseMs)

	logOut(t, s, "alice")
	r.Must(t, "FLUSHALL")
	assert.True(t, ask(t, f, first.Cursor, nil).Restart)
}

func TestABreakInTheLogIsARestart(t *testing.T) {
	t.Parallel()
	// The worker stands at entry 1-1 of this log, which ends at 1-3.
	log := storetest.LogKey("alice")
	for name, damage := range map[string]struct {
		command []any
		regrow  int
	}{
		"trim":                     {command: []any{"XTRIM", log, "MAXLEN", 1}},
		"trim to empty":            {command: []any{"XTRIM", log, "MAXLEN", 0}},
		"flush":                    {command: []any{"FLUSHALL"}},
		"hole":                     {command: []any{"XDEL", log, "1-2"}},
		"unreadable entry":         {command: []any{"XADD", log, "1-*", "e", "junk"}},
		"rollback":                 {command: []any{"RENAME", "backup", log}},
		"rollback that reuses ids": {command: []any{"RENAME", "backup", log}, regrow: 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, s, f := start(t)
			tail(t, f)
			r.Must(t, "COPY", log, "backup")
			logOut(t, s, "alice")
			cursor := tail(t, f)
			logOut(t, s, "alice")
			logOut(t, s, "alice")
			r.Must(t, damage.command...)
			for range damage.regrow {
				logOut(t, s, "alice") // even the changes are the same
			}

			for _, replica := range []*feed.Feed{f, feed.New(s, lease, quiet)} {
				answer := ask(t, replica, cursor, cursor)
				require.True(t, answer.Restart)
				assert.Nil(t, answer.Bloom)

				event := logOut(t, s, "alice")
				answer = ask(t, replica, answer.Cursor, nil)
				assert.False(t, answer.Restart, "one restart is enough")
				assert.Equal(t, []*wire.Event{event}, answer.Events)
			}
		})
	}
}

func TestACursorFromElsewhereIsARestart(t *testing.T) {
	t.Parallel()
	_, _, f := start(t)
	_, _, other := start(t)
	for _, cursor := range [][]byte{[]byte("junk"), new(store.Cursor).Bytes(), tail(t, other)} {
		assert.True(t, ask(t, f, cursor, nil).Restart)
	}
}

func TestACursorIsValidAtAnyReplica(t *testing.T) {
	t.Parallel()
	r, s, first := start(t)
	second := feed.New(r.Open(t), lease, quiet)
	cursor := tail(t, first)
	for _, replica := range []*feed.Feed{second, second, first, second, feed.New(r.Open(t), lease, quiet), first} {
		events := []*wire.Event{logOut(t, s, "alice"), logOut(t, s, "bob")}
		answer := ask(t, replica, cursor, nil)
		assert.False(t, answer.Restart)
		assert.ElementsMatch(t, events, answer.Events)
		assert.Equal(t, leaseMs, answer.LeaseMs)
		cursor = answer.Cursor
	}
}

func TestAnUnknownKindOfEntryReachesTheFilterAsAnUnknownEvent(t *testing.T) {
	t.Parallel()
	r, _, f := start(t)
	cursor := tail(t, f)
	r.Append(t, "alice", 99, 1)
	assert.Equal(t, []*wire.Event{{Kind: wire.Event_KIND_UNSPECIFIED}}, ask(t, f, cursor, nil).Events)
}

func TestTheBloomCursorIsFollowedApartFromTheMainOne(t *testing.T) {
	t.Parallel()
	_, s, f := start(t)
	older := tail(t, f)
	early, earlyEvent := storetest.Login(t, s, "alice").Digest.Fingerprint(), logOut(t, s, "bob")
	newer := tail(t, f)
	late, lateEvent := storetest.Login(t, s, "alice").Digest.Fingerprint(), logOut(t, s, "bob")

	answer := ask(t, f, newer, older)
	assert.Equal(t, []*wire.Event{lateEvent}, answer.Events)
	assert.Equal(t, &wire.BloomDelta{Cursor: answer.Cursor, Fingerprints: []uint64{early, late}, Complete: true}, answer.Bloom)

	answer = ask(t, f, older, newer)
	assert.Equal(t, []*wire.Event{earlyEvent, lateEvent}, answer.Events)
	assert.Equal(t, []uint64{late}, answer.Bloom.Fingerprints)

	for _, noBloom := range [][]byte{nil, new(store.Cursor).Bytes()} {
		answer = ask(t, f, newer, noBloom)
		assert.Nil(t, answer.Bloom)
		assert.False(t, answer.Restart)
		assert.Equal(t, leaseMs, answer.LeaseMs)
	}
}
