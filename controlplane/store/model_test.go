package store_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/token"
)

// history does random things to a store, and to the obvious model of one: a list
// of sessions, oldest first, and a set of those ended.
type history struct {
	store  *store.Store
	random *rand.Rand
	now    time.Time

	sessions []*store.Session
	ended    map[token.SessionID]bool
}

var (
	// Alice logs in most, so that she spills.
	subjects = []string{"alice", "alice", "alice", "bob", "carol"}
	apps     = []string{"", "web", "phone"}
)

func TestRandomHistoriesAgreeWithAModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := storetest.Deploy(t)
			// Ahead of the real clock, by which the store's own sweeps shed.
			now := time.UnixMilli(time.Now().Add(time.Hour).UnixMilli())
			h := &history{store: r.Open(t), random: rand.New(rand.NewPCG(seed, 0)), now: now, ended: map[token.SessionID]bool{}}
			for step := range 500 {
				h.step(t)
				if step%25 == 24 {
					h.compare(t)
				}
			}
			require.NotEmpty(t, r.Contents(t, "session"), "no session spilled")
		})
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (h *history) step(t *testing.T) {
	t.Helper()
	switch roll := h.random.IntN(100); {
	case roll < 45 || len(h.sessions) == 0:
		h.login(t, store.Conditions{})
	case roll < 55:
		h.login(t, store.Conditions{MaxSessions: pick(h.random, []int64{1, 3, 10, 20}), RefuseAtLimit: h.random.IntN(3) == 0})
	case roll < 70:
		h.touch(t, pick(h.random, h.sessions[max(len(h.sessions)-20, 0):]))
	case roll < 80:
		target := pick(h.random, h.sessions)
		require.Equal(t, h.end(func(s *store.Session) bool { return s == target }), revoke(t, h.store, target, h.now))
	case roll < 87:
		h.revokeMany(t, pick(h.random, h.sessions))
	case roll < 90:
		h.rewrite(t, pick(h.random, subjects))
	default:
		h.now = h.now.Add(pick(h.random, []time.Duration{time.Second, time.Minute, 6 * time.Minute}))
	}
}

func (h *history) login(t *testing.T, conditions store.Conditions) {
	t.Helper()
	subject := pick(h.random, subjects)
	session := storetest.NewSession(subject, h.now.Add(pick(h.random, []time.Duration{time.Second, time.Minute, 10 * time.Minute, time.Hour})))
	session.Claims.Name, session.Claims.ClientId = strings.Repeat("n", pick(h.random, []int{0, 55, 200, 2000})), pick(h.random, apps)
	if h.random.IntN(3) == 0 {
		session.Idles = h.now.Add(3 * time.Minute)
	}
	creation, err := h.store.Create(t.Context(), session, conditions, h.now)

	live := h.live(of(subject))
	var oldest []*store.Session
	if limit := int(conditions.MaxSessions); limit > 0 && len(live) >= limit {
		if conditions.RefuseAtLimit {
			require.ErrorIs(t, err, store.ErrAtLimit)
			return
		}
		oldest = live[:len(live)+1-limit]
	}
	require.NoError(t, err)
	require.Equal(t, idsOf(oldest), creation.Kicked)
	requireStatus(t, h.store, store.Kicked, oldest...)
	h.end(func(s *store.Session) bool { return slices.Contains(oldest, s) })
	h.sessions = append(h.sessions, session)
}

func (h *history) touch(t *testing.T, session *store.Session) {
	t.Helper()
	// The service touches only what it has just read as live, and the script trusts it for cutoffs.
	if h.ended[session.ID] {
		return
	}
	use := store.Use{Session: session.ID}
	if !session.Idles.IsZero() {
		use.Idles = h.now.Add(3 * time.Minute)
	}
	saved, err := h.store.Touch(t.Context(), []store.Use{use}, h.now)
	require.NoError(t, err)
	require.Equal(t, session.LiveAt(h.now), saved[0])
	if saved[0] {
		session.Used, session.Idles = h.now, use.Idles
	}
}

// revokeMany ends the sessions that have something in common with one.
func (h *history) revokeMany(t *testing.T, like *store.Session) {
	t.Helper()
	ofSubject := of(like.Claims.Subject)
	ofClient := func(s *store.Session) bool { return s.Claims.ClientId == like.Claims.ClientId }
	var got store.Revocation
	var err error
	var want int
	switch roll := h.random.IntN(10); {
	case roll < 2:
		got, err = h.store.RevokeSubject(t.Context(), like.ID.Subject, nil, h.now)
		want = h.end(ofSubject)
	case roll < 4:
		got, err = h.store.RevokeSubject(t.Context(), like.ID.Subject, &like.ID.Serial, h.now)
		want = h.end(func(s *store.Session) bool { return ofSubject(s) && s != like })
	case roll < 6:
		got, err = h.store.RevokeMatching(t.Context(), like.ID.Subject, ofClient, h.now)
		want = h.end(func(s *store.Session) bool { return ofSubject(s) && ofClient(s) })
	case roll < 9 && like.Claims.ClientId != "":
		_, err = h.store.RevokeClient(t.Context(), like.Claims.ClientId)
		h.end(ofClient)
	default:
		_, err = h.store.RevokeAll(t.Context())
		h.end(func(*store.Session) bool { return true })
	}
	require.NoError(t, err)
	require.Equal(t, want, got.Count)
}

func (h *history) rewrite(t *testing.T, subject string) {
	t.Helper()
	plan := strings.Repeat("p", h.random.IntN(200))
	got, err := h.store.Rewrite(t.Context(), token.TagOf(subject), func(claims *record.Claims) { claims.Plan = plan }, h.now)
	require.NoError(t, err)
	live := h.live(of(subject))
	require.Len(t, live, got.Count)
	for _, session := range live {
		session.Claims.Plan = plan
	}
}

func of(subject string) func(*store.Session) bool {
	return func(s *store.Session) bool { return s.Claims.Subject == subject }
}

func (h *history) live(match func(*store.Session) bool) []*store.Session {
	return slices.DeleteFunc(slices.Clone(h.sessions), func(s *store.Session) bool {
		return !match(s) || h.ended[s.ID] || !h.now.Before(s.Ends) || !s.Idles.IsZero() && !h.now.Before(s.Idles)
	})
}

func (h *history) end(match func(*store.Session) bool) (count int) {
	live := h.live(match)
	for _, session := range live {
		h.ended[session.ID] = true
	}
	return len(live)
}

func (h *history) compare(t *testing.T) {
	t.Helper()
	var loaded []*store.Session
	for _, session := range load(t, h.store, h.sessions...) {
		if session.LiveAt(h.now) {
			loaded = append(loaded, &session)
		}
	}
	live := h.live(func(*store.Session) bool { return true })
	require.Equal(t, live, append(live[:0:0], loaded...))
	require.ElementsMatch(t, idsOf(live), scanLive(t, h.store, h.now))
	for _, subject := range slices.Compact(slices.Clone(subjects)) {
		require.Equal(t, inListOrder(h.live(of(subject))), list(t, h.store, subject, 1+h.random.IntN(30), h.now))
	}
}

func inListOrder(sessions []*store.Session) []token.SessionID {
	return idsOf(slices.SortedFunc(slices.Values(sessions), func(a, b *store.Session) int {
		return cmp.Or(a.Deadline().Compare(b.Deadline()), bytes.Compare(a.ID.Serial[:], b.ID.Serial[:]))
	}))
}
