package keyspace_test

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/keyspace"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

const (
	ours      = storetest.Namespace + ":"
	reportKey = ours + "sweep:{all}:report"
)

// newSweeper returns one more replica's.
func newSweeper(t *testing.T, main, cache store.Options) *keyspace.Sweeper {
	t.Helper()
	return keyspace.New(storetest.Open(t, main), storetest.OpenCache(t, cache), slog.New(slog.DiscardHandler))
}

func sweeperOn(t *testing.T, r *storetest.Redis) *keyspace.Sweeper {
	t.Helper()
	return newSweeper(t, r.StoreOptions(), r.StoreOptions())
}

func sweep(t *testing.T, s *keyspace.Sweeper) *keyspace.Sweep {
	t.Helper()
	found, err := s.Sweep(t.Context())
	require.NoError(t, err)
	return found
}

// plant writes keys that fall all over a Cluster.
func plant(t *testing.T, r *storetest.Redis, prefix string, count int, ttl time.Duration) {
	t.Helper()
	pipe := r.Pipeline()
	for i := range count {
		pipe.Set(t.Context(), fmt.Sprint(prefix, i), "", ttl)
	}
	_, err := pipe.Exec(t.Context())
	require.NoError(t, err)
}

func TestAnyReplicaReadsTheLastSweep(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	one, other := sweeperOn(t, r), sweeperOn(t, r)
	_, err := other.Latest(t.Context())
	require.ErrorIs(t, err, keyspace.ErrNoSweep)

	r.Must(t, "SET", ours+"stray", "")
	made := sweep(t, one)
	read, err := other.Latest(t.Context())
	require.NoError(t, err)
	assert.Equal(t, made.NoTTLKeys, read.NoTTLKeys)
	assert.Equal(t, made.FinishedAt, read.FinishedAt)

	assert.Equal(t, []string{reportKey}, r.KeysLike(t, ours+"sweep:*"), "the lock is released")
	assert.Equal(t, 1, sweep(t, other).NoTTL, "a sweep's own keys have a TTL")

	r.Must(t, "SET", reportKey, "{damaged")
	_, err = other.Latest(t.Context())
	assert.ErrorIs(t, err, keyspace.ErrNoSweep)
}

func TestOneReplicaSweepsOnceADay(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	replicas := []*keyspace.Sweeper{sweeperOn(t, r), sweeperOn(t, r), sweeperOn(t, r)}
	// Each sweep of so few keys is one SCAN.
	sweepsAfter := func(wait time.Duration) int {
		var tending sync.WaitGroup
		for _, replica := range replicas {
			tending.Go(func() { assert.NoError(t, replica.Tend(t.Context(), time.Now().Add(wait))) })
		}
		tending.Wait()
		return r.Calls(t, "scan")
	}
	assert.Equal(t, 0, sweepsAfter(0), "none just after a start")
	assert.Equal(t, 1, sweepsAfter(10*time.Minute))
	assert.Equal(t, 1, sweepsAfter(23*time.Hour))

	require.NoError(t, replicas[0].Tend(t.Context(), time.Now().Add(25*time.Hour)))
	assert.Equal(t, 2, r.Calls(t, "scan"))
}

func TestNoSweepStartsWhileAnotherRuns(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	held, err := r.Open(t).HoldSweepLock(t.Context(), "another replica", time.Hour)
	require.NoError(t, err)
	require.True(t, held)

	s := sweeperOn(t, r)
	_, err = s.Sweep(t.Context())
	require.ErrorIs(t, err, keyspace.ErrUnderWay)
	require.NoError(t, s.Tend(t.Context(), time.Now().Add(time.Hour)))
	assert.Empty(t, r.KeysLike(t, reportKey))
}

func TestAFullRedisCanBeSwept(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	s := sweeperOn(t, r)
	r.Must(t, "SET", ours+"stray", strings.Repeat("x", 10_000))
	r.MustOnAll(t, "CONFIG", "SET", "maxmemory", 1)
	require.True(t, store.IsFull(r.Set(t.Context(), ours+"more", "", 0).Err()))

	sweep(t, s)
	found, err := s.Latest(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, found.NoTTL)
	assert.Equal(t, ours+"stray", found.Largest[0].Name)
}
