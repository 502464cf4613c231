package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/token"
)

// A new script fails this test until one of the stories runs it.
func TestLoneServer_EveryScriptMayRunTwice(t *testing.T) {
	t.Parallel()
	for file, scripts := range store.ScriptsByFile() {
		for _, script := range scripts {
			if isCacheOnly(file, script) {
				continue
			}
			t.Run(fmt.Sprint(file, " when full ", script.RunsWhenFull), func(t *testing.T) {
				t.Parallel()
				r := storetest.Start(t)
				r.Must(t, "SCRIPT", "LOAD", script.Source) // so that the lost run is a real one
				options, relay := r.Relayed(t)
				lost, release := relay.HoldAndLose(t, script.Hash)
				release()

				s := storetest.Open(t, options)
				for _, story := range []func(*testing.T, *storetest.Redis, *store.Store){
					sessionStory, cutoffStory, loginStory, sharedStory, outsideStory, historyStory,
				} {
					story(t, r, s)
				}
				select {
				case <-lost:
				default:
					t.Error("no story runs the script")
				}
			})
		}
	}
}

// isCacheOnly reports whether a script is one that is never sent again.
func isCacheOnly(file string, script store.Script) bool {
	return file == "draw.lua" || file == "finish_lookup.lua" || file == "claim_work.lua" && !script.RunsWhenFull
}

// must returns a function that unwraps a result. Go lets a call's results fill only a whole argument list.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func sessionStory(t *testing.T, r *storetest.Redis, s *store.Store) {
	t.Helper()
	ctx, now, alice := t.Context(), time.Now(), token.TagOf("alice")
	require.NoError(t, s.OpenLogs(ctx, time.Second, time.Hour))
	for _, log := range r.Contents(t, "log") {
		assert.Len(t, log, 1)
	}
	sessions := logins(t, s, "alice", inlineSessions+2)
	assert.Equal(t, len(sessions), must(s.Rewrite(ctx, alice, func(claims *record.Claims) { claims.Plan = "pro" }, now))(t).Count)
	assert.Equal(t, &record.Claims{Subject: "alice", Plan: "pro", Revision: 1}, must(s.Load(ctx, idsOf(sessions)))(t)[0].Claims)

	assert.Equal(t, []bool{true}, must(s.Touch(ctx, []store.Use{{Session: sessions[0].ID}}, now))(t))
	rotation := newRotation(sessions[0], now)
	assert.Contains(t, []store.Outcome{store.Rotated, store.Repeated}, must(s.Rotate(ctx, rotation, now))(t).Outcome)
	assert.Equal(t, rotation.Refresh, load(t, s, sessions[0])[0].Refresh)
	rotation.Presented[0]++
	rotation.Sealed = nil
	assert.Equal(t, store.RotationResult{Outcome: store.Replayed, Sealed: []byte{}, Lease: time.Second}, must(s.Rotate(ctx, rotation, now))(t))

	assert.Equal(t, time.Second, must(s.RevokeSession(ctx, sessions[1].ID, now))(t).Lease)
	r.Must(t, "ZADD", storetest.Namespace+":crowded:{q6}:subjects", 1, alice[:])
	require.NoError(t, s.ShedIndexes(ctx, now))
	assert.Empty(t, r.Contents(t, "crowded"))
	assert.ElementsMatch(t, idsOf(sessions[2:]), list(t, s, "alice", 100, now))

	assert.Equal(t, time.Second, must(s.RevokeSubject(ctx, alice, &sessions[inlineSessions].ID.Serial, now))(t).Lease)
	assert.Equal(t, idsOf(sessions[inlineSessions:][:1]), list(t, s, "alice", 100, now))
}

func cutoffStory(t *testing.T, r *storetest.Redis, s *store.Store) {
	t.Helper()
	ctx := t.Context()
	ended, other := loginTo(t, s, "alice", "web"), loginTo(t, s, "alice", "phone")
	assert.Equal(t, time.Second, must(s.RevokeClient(ctx, "web"))(t))
	later := loginTo(t, s, "alice", "web")
	assert.Empty(t, loginWithLimit(t, s, 4).Kicked, "with the one that was spared, three live")

	shard := storetest.ShardOf("alice")
	lost := must(s.ReadShard(ctx, shard, store.Position{}, 1000))(t)
	counters := storetest.Namespace + ":counters:{q6}:births"
	before := r.HKeys(ctx, counters).Val()
	r.Must(t, "DEL", counters)
	require.NoError(t, s.WriteBack(ctx, shard, lost))
	assert.ElementsMatch(t, before, r.HKeys(ctx, counters).Val())
	requireStatus(t, s, store.Revoked, ended)
	requireStatus(t, s, store.Live, other, later)
}

func loginStory(t *testing.T, _ *storetest.Redis, s *store.Store) {
	t.Helper()
	ctx, now := t.Context(), time.Now()
	assert.True(t, must(s.AnswerChallenge(ctx, token.Digest{1}, time.Hour))(t))
	assert.False(t, must(s.AnswerChallenge(ctx, token.Digest{1}, time.Hour))(t))

	code := store.TokenRef{Session: storetest.NewSession("bob", now).ID}
	require.NoError(t, s.SaveCode(ctx, code, new(record.Grant), now))
	grant, spent, err := s.LoadCode(ctx, code)
	require.NoError(t, err)
	assert.True(t, grant != nil && !spent)

	require.NoError(t, s.Fence(ctx, code.Session.Subject, time.Minute, now))
	assert.ErrorIs(t, s.SaveCode(ctx, code, grant, now), store.ErrBlocked)
	assert.NoError(t, s.SaveCode(ctx, code, grant, now.Add(time.Minute)))
}

func sharedStory(t *testing.T, _ *storetest.Redis, s *store.Store) {
	t.Helper()
	ctx := t.Context()
	require.NoError(t, s.UpdateKeyring(ctx, func(ring []byte) ([]byte, error) { return append(ring, "key"...), nil }))
	assert.Equal(t, "key", string(must(s.Keyring(ctx))(t)))

	assert.True(t, must(s.HoldSnapshotLock(ctx, "holder", time.Hour))(t))
	assert.False(t, must(s.HoldSnapshotLock(ctx, "rival", time.Hour))(t))
	require.NoError(t, s.SaveSnapshot(ctx, &record.Snapshot{Edition: 1}, []byte("bits"), time.Hour))
	assert.Equal(t, "bits", string(must(s.Snapshot(ctx))(t)))

	assert.True(t, must(s.HoldSweepLock(ctx, "holder", time.Hour))(t))
	require.NoError(t, s.SaveSweepReport(ctx, []byte("report"), time.Hour))
	assert.Equal(t, "report", string(must(s.SweepReport(ctx))(t)))
	assert.NotEmpty(t, must(must(s.Primaries(ctx))(t)[0].Sampler().Next(ctx))(t).Keys)
}

func outsideStory(t *testing.T, _ *storetest.Redis, s *store.Store) {
	t.Helper()
	ctx, mark, id, ahead := t.Context(), store.Mark{1}, token.Digest{1}, time.Now().Add(time.Minute)
	standing := func() *store.Standing { return must(s.ReadStanding(ctx, []store.Mark{mark}, nil))(t) }
	require.NoError(t, s.NoteAhead(ctx, map[store.Mark]time.Time{mark: ahead}, standing()))
	_, lease, err := s.Deny(ctx, store.Denial{Mark: mark, Cutoff: 1, Life: time.Hour})
	require.NoError(t, err)
	assert.Equal(t, time.Second, lease)
	assert.EqualValues(t, ahead.Unix(), standing().Cutoffs[mark])

	must(s.Register(ctx, id, mark, time.Hour))(t)
	assert.Equal(t, [][]store.Mark{{mark}}, must(s.Registrations(ctx, []token.Digest{id}))(t))

	claim := func() *store.Fetch {
		fetch := must(s.ClaimFetch(ctx, id, store.KeyState{}))(t)
		require.NotNil(t, fetch)
		return fetch
	}
	require.NoError(t, claim().Release(ctx))
	require.NoError(t, claim().Finish(ctx, &record.KeyStatus{Edition: 1}, []byte("keys"), []store.Mark{mark}, time.Hour))
	sealed, state, err := s.KeySet(ctx, id)
	require.NoError(t, err)
	assert.Equal(t, "keys", string(sealed))
	assert.False(t, state.Fetching)
}

func TestLoneServer_TheCacheSendsNothingTwice(t *testing.T) {
	t.Parallel()
	r, id := storetest.Start(t), token.Digest{1}
	options, relay := r.Relayed(t)
	cache := storetest.OpenCache(t, options)
	for name, call := range (calls{
		"claim":  func() error { return errorOf(cache.ClaimLookups(t.Context(), []store.LookupState{{ID: id}}, false)) },
		"answer": func() error { return cache.ReplaceAnswer(t.Context(), id, []byte("answer"), time.Hour) },
	}) {
		eventually(t, call)
		before := r.Calls(t, "evalsha")
		relay.Lose("evalsha")
		assert.Error(t, call(), name)
		assert.Equal(t, before+1, r.Calls(t, "evalsha"), name)
	}
}

func historyStory(t *testing.T, _ *storetest.Redis, s *store.Store) {
	t.Helper()
	require.NoError(t, s.AppendHistory(t.Context(), [][]byte{[]byte("a"), []byte("b"), []byte("c")}, 2, time.Hour))
	assert.Equal(t, []string{"b", "c"}, must(s.History(t.Context()))(t))
}
