package store_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
)

// requireTTL checks that a key, written between started and now, lasts for its
// validity, 30 s, and jitter of a tenth, kept between 5 s and 5 min.
func requireTTL(t *testing.T, r *storetest.Redis, key string, started time.Time, validity time.Duration) {
	t.Helper()
	lapses := time.UnixMilli(r.PExpireTime(t.Context(), key).Val().Milliseconds())
	least, jitter := validity+30*time.Second, min(max(validity/10, 5*time.Second), 5*time.Minute)
	// A key that several writes share keeps its end, so counts from the first or the last.
	require.WithinRange(t, lapses, started.Add(least-2*time.Millisecond), time.Now().Add(least+jitter+time.Since(started)), key)
}

func TestEveryKeyIsWellFormedAndLapses(t *testing.T) {
	t.Parallel()
	r, started := storetest.Deploy(t), time.Now()
	useEveryKey(t, r.Open(t), "Zoë {x}:quux")

	validities := map[string]time.Duration{
		"subject": time.Hour, "index": time.Hour, "births": time.Hour, "standing": time.Hour, "lease": time.Hour, "bloom": time.Hour,
		"log": 24 * time.Hour, "access": time.Hour, "spent": time.Minute, "code": 10 * time.Minute, "challenge": time.Hour,
	}
	kinds := map[string]bool{}
	for _, key := range r.KeysLike(t, "*") {
		require.Regexp(t, `^auth:token:test:[a-z]+:\{[a-z0-9]+\}:[a-z0-9]+$`, key)
		assert.NotContains(t, key, "quux")
		kind := strings.Split(key, ":")[3]
		if kind == "fence" { // which only a Redis with replicas has
			assert.Positive(t, r.Must(t, "PTTL", key))
			continue
		}
		kinds[kind] = true
		switch {
		case kind == "config", kind == "counters":
			assert.EqualValues(t, -1, r.Must(t, "PTTL", key))
		case strings.HasSuffix(key, ":lock"): // a buffer would only hold up the next builder
			assert.Positive(t, r.Must(t, "PTTL", key))
		case kind == "session" && r.HLen(t.Context(), key).Val() == 1: // a tombstone
			requireTTL(t, r, key, started, 5*time.Minute)
		case kind == "session":
			requireTTL(t, r, key, started, time.Hour)
		default:
			requireTTL(t, r, key, started, validities[kind])
		}
	}
	assert.Equal(t, strings.Fields("access births bloom challenge code config counters index lease log session spent standing subject"), slices.Sorted(maps.Keys(kinds)))
}

func TestKeysWrittenTogetherDoNotLapseTogether(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	s, minutes := r.Open(t), map[time.Duration]bool{}
	for i := range 100 {
		subject := fmt.Sprint("user", i)
		storetest.Login(t, s, subject)
		minutes[r.PTTL(t.Context(), storetest.SubjectKey(subject)).Val().Truncate(time.Minute)] = true
	}
	assert.GreaterOrEqual(t, len(minutes), 5)
}

func TestAShortSessionNeverShortensALongerOnesKey(t *testing.T) {
	t.Parallel()
	for _, home := range homes {
		t.Run(home, func(t *testing.T) {
			t.Parallel()
			r, s, _ := startWithRoom(t, home)
			const decade = 10 * 365 * 24 * time.Hour
			started := time.Now()
			key := homeOf(t, r, create(t, s, started, decade))
			if home == "spilled" {
				key = storetest.IndexKey("alice")
			}
			short := create(t, s, started, time.Second)
			requireTTL(t, r, key, started, decade)
			revoke(t, s, short, started)
			requireTTL(t, r, key, started, decade)
		})
	}
}

// A Cluster refuses a script whose keys span slots, even when one node has them all.
func TestShardsSpreadOverAClusterAndEachScriptKeepsToOneSlot(t *testing.T) {
	t.Parallel()
	r := storetest.StartCluster(t)
	useEveryKey(t, r.Open(t), "alice")

	sixteenths := map[int64]bool{}
	for key := range r.Contents(t, "log") {
		sixteenths[r.ClusterKeySlot(t.Context(), key).Val()/1024] = true
	}
	assert.Len(t, sixteenths, store.Shards)
}

func TestNamespacesAreIsolated(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	ours := r.Open(t)
	options := r.StoreOptions()
	options.Namespace += "s"
	theirs := storetest.Open(t, options)
	session := storetest.Login(t, ours, "alice")
	before := r.Contents(t)

	requireStatus(t, theirs, store.Absent, session)
	assert.Empty(t, scanLive(t, theirs, time.Now()))
	assert.Zero(t, storetest.LogOut(t, theirs, "alice").Count)
	useEveryKey(t, theirs, "alice")
	assert.Equal(t, before, r.Contents(t))
	assert.Len(t, scanLive(t, ours, time.Now()), 1)
}

func TestANamespaceHasThreePlainParts(t *testing.T) {
	t.Parallel()
	_, err := store.ParseNamespace("shop2:token:prod")
	assert.NoError(t, err)
	for _, text := range []string{"", "a:b", "a:b:c:d", "a::c", "A:b:c", "a:b:*", "a:{b}:c", "a:b:c\n"} {
		_, err := store.ParseNamespace(text)
		assert.ErrorContains(t, err, "project:domain:env", text)
	}
}

func TestAnIdleSessionsKeysFollowItsUseAndNotItsEnd(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	r, started := storetest.Deploy(t), time.Now()
	s := r.Open(t)
	var uses []store.Use
	for range inlineSessions + 1 {
		session := storetest.NewSession("alice", started.Add(365*day))
		session.Idles = started.Add(time.Hour)
		storetest.Create(t, s, session, started)
		uses = append(uses, store.Use{Session: session.ID, Idles: started.Add(2 * time.Hour)})
	}
	keys := r.Contents(t, "subject", "session", "index", "births")
	require.Len(t, keys, 4)
	for key := range keys {
		requireTTL(t, r, key, started, day+time.Hour)
	}
	_, err := s.Touch(t.Context(), uses, started)
	require.NoError(t, err)
	for key := range keys {
		requireTTL(t, r, key, started, day+2*time.Hour)
	}
}
