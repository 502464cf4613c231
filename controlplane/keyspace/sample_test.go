package keyspace_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/keyspace"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

func TestASweepFindsWhatWasPlanted(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	findsWhatWasPlanted(t, r, r.StoreOptions())
}

func TestASweepVisitsEveryPrimaryOfACluster(t *testing.T) {
	t.Parallel()
	r := storetest.StartGroup(t, redisgroup.Options{Mode: redisgroup.Cluster, Primaries: 3, DownAfter: time.Minute})
	options := r.StoreOptions()
	options.Acks = new(0)
	findsWhatWasPlanted(t, r, options)
}

func findsWhatWasPlanted(t *testing.T, r *storetest.Redis, options store.Options) {
	t.Helper()
	s, now := storetest.Open(t, options), time.Now()
	for i := range 40 { // which is enough for some to spill
		storetest.Login(t, s, "crowded")
		storetest.Login(t, s, fmt.Sprint("user", i))
	}
	for i := range 20 {
		// A live session keeps its subject's Hash, and so the expired one in it.
		storetest.Create(t, s, storetest.NewSession(fmt.Sprint("user", i), now.Add(-time.Minute)), now.Add(-time.Hour))
	}
	plant(t, r, ours+"stray:", 300, 0)
	plant(t, r, storetest.Namespace+"s:stray:", 50, 0)
	r.Must(t, "SET", storetest.Namespace+"s:huge", strings.Repeat("x", 900_000))
	r.Must(t, "SET", ours+"large", strings.Repeat("x", 100_000), "EX", 3600)
	r.Must(t, "SET", ours+"larger", strings.Repeat("x", 200_000), "EX", 3600)

	found := sweep(t, newSweeper(t, options, options))
	assert.True(t, found.Complete)
	assert.Empty(t, found.Warnings)
	assert.Equal(t, 300, found.NoTTL)
	require.Len(t, found.NoTTLKeys, 10)
	assert.Contains(t, found.NoTTLKeys[0].Name, ours+"stray:")
	require.Len(t, found.Largest, 10)
	assert.Equal(t, []string{ours + "larger", ours + "large"}, []string{found.Largest[0].Name, found.Largest[1].Name})
	assert.InEpsilon(t, 200_000, found.Largest[0].Bytes, 0.2)
	assert.Equal(t, keyspace.Share{Count: 20, Of: 100, Ratio: 0.2}, found.ExpiredSessions)
	// Since then the report has taken the lock's place, and each primary may have gained a fence.
	assert.InDelta(t, len(r.KeysLike(t, ours+"*")), found.Keys, 3)
}

func TestLoneServer_KeysPastTheirTTLAreCountedAndFreed(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t, "--enable-debug-command", "yes")
	r.Must(t, "DEBUG", "SET-ACTIVE-EXPIRE", 0)
	plant(t, r, ours+"live:", 298, time.Hour) // the format and the lock make 300
	plant(t, r, ours+"lapsed:", 100, time.Millisecond)
	plant(t, r, "theirs:lapsed:", 50, time.Millisecond)
	time.Sleep(5 * time.Millisecond)

	s := sweeperOn(t, r)
	assert.Equal(t, &keyspace.Share{Count: 100, Of: 400, Ratio: 0.25}, sweep(t, s).ExpiredKeys)
	assert.Zero(t, sweep(t, s).ExpiredKeys.Count)
}

func TestLoneServer_ASampleIsBoundedAndPaced(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	plant(t, r, ours+"many:", 30_000, time.Hour)

	found := sweep(t, sweeperOn(t, r))
	assert.False(t, found.Complete)
	assert.Less(t, found.Keys, 22_000)
	steps := r.Calls(t, "scan")
	assert.LessOrEqual(t, steps, 200)
	assert.GreaterOrEqual(t, found.Keys, 90*steps)
	assert.GreaterOrEqual(t, found.FinishedAt.Sub(found.StartedAt), time.Duration(steps)*19*time.Millisecond)
}

func TestANameIsShownAsPlainText(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	r.Must(t, "SET", ours+"subject:}\x1b[2J\xff\n{"+strings.Repeat("x", 10_000), "")

	name := sweep(t, sweeperOn(t, r)).NoTTLKeys[0].Name
	assert.Contains(t, name, ours+`subject:}\x1b[2J\xff\n{xxx`)
	assert.Less(t, len(name), 300)
}

func TestLoneServer_ASweepSaysWhichRightsItLacks(t *testing.T) {
	t.Parallel()
	for denied, check := range map[string]func(*testing.T, *keyspace.Sweep){
		"memory|usage": func(t *testing.T, found *keyspace.Sweep) {
			t.Helper()
			assert.Empty(t, found.Largest)
			assert.NotNil(t, found.ExpiredKeys)
		},
		"info": func(t *testing.T, found *keyspace.Sweep) {
			t.Helper()
			assert.NotEmpty(t, found.Largest)
			assert.Nil(t, found.ExpiredKeys)
		},
	} {
		t.Run(denied, func(t *testing.T) {
			t.Parallel()
			r := storetest.Start(t)
			plant(t, r, ours+"stray:", 300, 0)
			r.Must(t, "ACL", "SETUSER", "default", "-"+denied)

			found := sweep(t, sweeperOn(t, r))
			assert.Equal(t, 300, found.NoTTL)
			require.Len(t, found.Warnings, 1)
			assert.Contains(t, found.Warnings[0], "+"+denied)
			check(t, found)
		})
	}
}

func TestLoneServer_ASeparateCacheIsSweptWhileItIsUp(t *testing.T) {
	t.Parallel()
	main, cache := storetest.Start(t), storetest.Start(t)
	s := newSweeper(t, main.StoreOptions(), cache.StoreOptions())
	cache.Must(t, "SET", ours+"stray", "")
	found := sweep(t, s)
	require.Len(t, found.NoTTLKeys, 1)
	assert.Equal(t, cache.Server.Addr, found.NoTTLKeys[0].Redis)

	cache.Server.Kill()
	found = sweep(t, s)
	assert.False(t, found.Complete)
	assert.Positive(t, found.Keys)
	require.Len(t, found.Warnings, 1)
	assert.Contains(t, found.Warnings[0], "the cache Redis did not answer")
}
