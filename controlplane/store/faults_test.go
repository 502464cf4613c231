package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
	"github.com/tokengate/tokengate/shared/token"
)

// A test named TestFault_ starts a deployment of its own, whatever STORETEST_MODE says.

var (
	failoverModes = []redisgroup.Mode{redisgroup.Sentinel, redisgroup.Cluster}
	allModes      = append([]redisgroup.Mode{redisgroup.Single}, failoverModes...)
)

// inModes runs a test on a group in each mode.
func inModes(t *testing.T, modes []redisgroup.Mode, options redisgroup.Options, test func(*testing.T, *storetest.Redis)) {
	t.Helper()
	for _, mode := range modes {
		options := options
		options.Mode = mode
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			test(t, storetest.StartGroup(t, options))
		})
	}
}

// openWithAcks returns a store that insists on so many replicas.
func openWithAcks(t *testing.T, r *storetest.Redis, acks int) *store.Store {
	t.Helper()
	options := r.StoreOptions()
	options.Acks = &acks
	return storetest.Open(t, options)
}

// openOnTwoReplicas returns a store that has counted both replicas of a primary under Sentinel.
func openOnTwoReplicas(t *testing.T) (*storetest.Redis, *store.Store) {
	t.Helper()
	r := storetest.StartGroup(t, redisgroup.Options{Mode: redisgroup.Sentinel, Replicas: 2})
	s := r.Open(t)
	require.Eventually(t, func() bool { return s.AwaitedReplicas() == 2 }, patience, 10*time.Millisecond)
	return r, s
}

// calls are by name.
type calls map[string]func() error

func errorOf[T any](_ T, err error) error { return err }

// readsOf returns each kind of read that a proxy's answer rests on.
func readsOf(t *testing.T, s *store.Store, session *store.Session) calls {
	t.Helper()
	return calls{
		"load":         func() error { return errorOf(s.Load(t.Context(), []token.SessionID{session.ID})) },
		"read logs":    func() error { return errorOf(s.ReadFrom(t.Context(), new(store.Cursor), 10)) },
		"read tails":   func() error { return errorOf(s.ReadTails(t.Context(), new(store.Cursor), 10)) },
		"deny entries": func() error { return errorOf(s.ReadStanding(t.Context(), everyShardsMark(), nil)) },
	}
}

func everyShardsMark() (marks []store.Mark) {
	for shard := range byte(store.Shards) {
		marks = append(marks, store.Mark{shard})
	}
	return marks
}

func writesOf(t *testing.T, s *store.Store, session *store.Session) calls {
	t.Helper()
	newSession := func() *store.Session { return storetest.NewSession("alice", time.Now().Add(time.Hour)) }
	return calls{
		"issue": func() error { return errorOf(s.Create(t.Context(), newSession(), store.Conditions{}, time.Now())) },
		"refresh": func() error {
			return errorOf(s.Rotate(t.Context(), newRotation(session, time.Now()), time.Now()))
		},
		"revoke":           func() error { return errorOf(s.RevokeSession(t.Context(), session.ID, time.Now())) },
		"revoke nothing":   func() error { return errorOf(s.RevokeSession(t.Context(), newSession().ID, time.Now())) },
		"revoke a subject": func() error { return errorOf(s.RevokeSubject(t.Context(), session.ID.Subject, nil, time.Now())) },
		"revoke a client":  func() error { return errorOf(s.RevokeClient(t.Context(), "web")) },
	}
}

func (c calls) assertFailWith(t *testing.T, want error) {
	t.Helper()
	for name, call := range c {
		assert.ErrorIs(t, call(), want, name)
	}
}

func (c calls) awaitSuccess(t *testing.T) {
	t.Helper()
	for _, call := range c {
		eventually(t, call)
	}
}
