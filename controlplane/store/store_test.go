package store_test

import (
	"bytes"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
)

const formatKey = storetest.Namespace + ":config:{all}:format"

func TestAnEvictingRedisIsRefusedWithTheFix(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	for _, policy := range []string{"allkeys-lru", "volatile-ttl"} {
		r.MustOnAll(t, "CONFIG", "SET", "maxmemory-policy", policy)
		_, err := store.Open(t.Context(), r.StoreOptions(), slog.Default())
		assert.ErrorContains(t, err, policy)
		assert.ErrorContains(t, err, `set "maxmemory-policy noeviction"`)
	}
	assert.Empty(t, r.Contents(t))
}

func TestLoneServer_AHiddenEvictionPolicyIsAWarning(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	r.Must(t, "ACL", "SETUSER", "default", "-info")
	var log bytes.Buffer
	s, err := store.Open(t.Context(), r.StoreOptions(), slog.New(slog.NewTextHandler(&log, nil)))
	require.NoError(t, err)
	defer s.Close()
	assert.Contains(t, log.String(), "noeviction")
}

func TestARedisWithNoINFOIsUsable(t *testing.T) {
	t.Parallel()
	storetest.Login(t, storetest.Start(t, "--rename-command", "INFO", "").Open(t), "alice")
}

func TestANewerFormatIsRefusedWithTheFix(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	r.Must(t, "SET", formatKey, 3)
	_, err := store.Open(t.Context(), r.StoreOptions(), slog.Default())
	assert.ErrorContains(t, err, "holds format 3")
	assert.ErrorContains(t, err, "upgrade tokengate")
	assert.Equal(t, "3", r.Must(t, "GET", formatKey))
}

func TestAFullRedisRefusesLoginsAndNothingElse(t *testing.T) {
	t.Parallel()
	for _, home := range homes {
		t.Run(home, func(t *testing.T) {
			t.Parallel()
			r, s, others := startWithRoom(t, home)
			session := storetest.Login(t, s, "alice")
			r.MustOnAll(t, "CONFIG", "SET", "maxmemory", 1)
			r.MustOnAll(t, "SCRIPT", "FLUSH")
			s = r.Open(t) // a replica can still start

			before := r.Contents(t)
			_, err := s.Create(t.Context(), storetest.NewSession("alice", time.Now().Add(time.Hour)), store.Conditions{}, time.Now())
			assert.True(t, store.IsFull(err), err)
			assert.Equal(t, before, r.Contents(t))

			require.NoError(t, s.OpenLogs(t.Context(), time.Second, time.Minute))
			requireStatus(t, s, store.Live, session)
			assert.Equal(t, 1, revoke(t, s, session, time.Now()))
			assert.Equal(t, store.Revocation{Count: len(others), Lease: time.Second}, storetest.LogOut(t, s, "alice"))
			requireStatus(t, s, store.Revoked, append(others, session)...)
			assert.Len(t, logged(t, s), len(others)+3)
		})
	}
}

func TestEveryScriptRunsAfterRedisForgetsIt(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	s := r.Open(t)
	useEveryKey(t, s, "alice")
	r.MustOnAll(t, "SCRIPT", "FLUSH")
	useEveryKey(t, s, "bob")
}
