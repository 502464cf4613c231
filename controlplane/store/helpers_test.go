package store_test

import (
	"crypto/rand"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/token"
)

func TestMain(m *testing.M) { storetest.Main(m) }

// inlineSessions is how many sessions with short claims fit in a subject's Hash.
const inlineSessions = 24

// homes are the two places for a session.
var homes = []string{"inline", "spilled"}

// startWithRoom gives alice so many sessions, at least one, that her next will go to home.
func startWithRoom(t *testing.T, home string) (*storetest.Redis, *store.Store, []*store.Session) {
	t.Helper()
	return withRoom(t, storetest.Deploy(t), home)
}

func withRoom(t *testing.T, r *storetest.Redis, home string) (*storetest.Redis, *store.Store, []*store.Session) {
	t.Helper()
	s := r.Open(t)
	if home == "spilled" {
		return r, s, logins(t, s, "alice", inlineSessions)
	}
	return r, s, logins(t, s, "alice", 1)
}

func logins(t *testing.T, s *store.Store, subject string, count int) []*store.Session {
	t.Helper()
	sessions := make([]*store.Session, count)
	for i := range sessions {
		sessions[i] = storetest.Login(t, s, subject)
	}
	return sessions
}

// create logs alice in.
func create(t *testing.T, s *store.Store, now time.Time, life time.Duration) *store.Session {
	t.Helper()
	session := storetest.NewSession("alice", now.Add(life))
	storetest.Create(t, s, session, now)
	return session
}

func revoke(t *testing.T, s *store.Store, session *store.Session, now time.Time) (count int) {
	t.Helper()
	revocation, err := s.RevokeSession(t.Context(), session.ID, now)
	require.NoError(t, err)
	return revocation.Count
}

func idsOf(sessions []*store.Session) []token.SessionID {
	var ids []token.SessionID
	for _, session := range sessions {
		ids = append(ids, session.ID)
	}
	return ids
}

func load(t *testing.T, s *store.Store, sessions ...*store.Session) []store.Session {
	t.Helper()
	loaded, err := s.Load(t.Context(), idsOf(sessions))
	require.NoError(t, err)
	for i := range loaded {
		loaded[i].Birth = 0 // the store's own count, which no test can foresee
		if loaded[i].Claims != nil {
			loaded[i].Claims.Revision = 0
		}
	}
	return loaded
}

func requireStatus(t *testing.T, s *store.Store, want store.Status, sessions ...*store.Session) {
	t.Helper()
	for _, session := range load(t, s, sessions...) {
		require.Equal(t, want, session.Status)
	}
}

// list pages through a subject's sessions, and checks the total on every page.
func list(t *testing.T, s *store.Store, subject string, limit int, now time.Time) []token.SessionID {
	t.Helper()
	var ids []token.SessionID
	var totals []int
	for next := new(store.Place); next != nil; {
		page, err := s.ListSubject(t.Context(), token.TagOf(subject), *next, limit, now)
		require.NoError(t, err)
		require.LessOrEqual(t, len(page.Sessions), limit)
		for _, session := range page.Sessions {
			ids = append(ids, session.ID)
		}
		next, totals = page.Next, append(totals, page.Total)
	}
	for _, total := range totals {
		require.Len(t, ids, total)
	}
	return ids
}

func scanLive(t *testing.T, s *store.Store, now time.Time) []token.SessionID {
	t.Helper()
	var ids []token.SessionID
	for next, first := uint64(0), true; first || next != 0; first = false {
		var batch []store.Session
		var err error
		batch, next, err = s.Scan(t.Context(), next)
		require.NoError(t, err)
		for _, session := range batch {
			if session.LiveAt(now) && !slices.Contains(ids, session.ID) {
				ids = append(ids, session.ID)
			}
		}
	}
	return ids
}

// logged returns the changes in alice's shard.
func logged(t *testing.T, s *store.Store) []store.Change {
	t.Helper()
	runs, err := s.ReadFrom(t.Context(), new(store.Cursor), 10_000)
	require.NoError(t, err)
	var changes []store.Change
	for _, entry := range runs[storetest.ShardOf("alice")] {
		changes = append(changes, entry.Change)
	}
	return changes
}

// homeOf returns the Hash that holds a session.
func homeOf(t *testing.T, r *storetest.Redis, session *store.Session) string {
	t.Helper()
	if key := storetest.SpilledKey(session); r.Exists(t.Context(), key).Val() == 1 {
		return key
	}
	return storetest.SubjectKey(session.Claims.Subject)
}

// useEveryKey runs every script, and leaves a key of every kind.
func useEveryKey(t *testing.T, s *store.Store, subject string) {
	t.Helper()
	require.NoError(t, s.OpenLogs(t.Context(), time.Second, time.Hour))
	sessions := logins(t, s, subject, inlineSessions+2)
	require.Equal(t, 1, revoke(t, s, sessions[0], time.Now()))
	require.Equal(t, 1, revoke(t, s, sessions[inlineSessions], time.Now()))
	storetest.LogOut(t, s, "nobody")
	require.NoError(t, s.SaveSnapshot(t.Context(), &record.Snapshot{Edition: 1}, []byte("bits"), time.Hour))
	held, err := s.HoldSnapshotLock(t.Context(), "holder", time.Hour)
	require.NoError(t, err)
	require.True(t, held)

	now, tag := time.Now(), token.TagOf(subject)
	rotate(t, s, &load(t, s, sessions[1])[0], now)
	_, err = s.Touch(t.Context(), []store.Use{{Session: sessions[1].ID}}, now)
	require.NoError(t, err)
	_, err = s.Rewrite(t.Context(), tag, func(claims *record.Claims) { claims.Plan = "pro" }, now)
	require.NoError(t, err)
	_, err = s.RevokeClient(t.Context(), subject)
	require.NoError(t, err)
	require.Len(t, list(t, s, subject, 100, now), inlineSessions)
	require.NoError(t, s.Fence(t.Context(), tag, 0, now))
	require.NoError(t, s.SaveCode(t.Context(), store.TokenRef{Session: sessions[0].ID}, new(record.Grant), now))
	_, err = s.AnswerChallenge(t.Context(), token.Digest{}, time.Hour)
	require.NoError(t, err)
	require.NoError(t, s.UpdateClient(t.Context(), subject, func(*record.Client) (*record.Client, error) { return &record.Client{Id: subject}, nil }))
}

// newRotation spends a session's refresh token, for an hour's access token and a minute's grace.
func newRotation(session *store.Session, now time.Time) *store.Rotation {
	session.AccessEnds = now.Add(time.Hour)
	rotation := &store.Rotation{Session: session, Presented: session.Refresh, AccessEnds: session.AccessEnds, Sealed: []byte(rand.Text()), Grace: time.Minute}
	rand.Read(rotation.Access[:])
	rand.Read(rotation.Refresh[:])
	return rotation
}

func rotate(t *testing.T, s *store.Store, session *store.Session, now time.Time) store.RotationResult {
	t.Helper()
	result, err := s.Rotate(t.Context(), newRotation(session, now), now)
	require.NoError(t, err)
	return result
}
