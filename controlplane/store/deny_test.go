package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/token"
)

func TestARevokeAndATokenDatedAheadMeetInEitherOrder(t *testing.T) {
	t.Parallel()
	s, mark, now := storetest.Deploy(t).Open(t), store.Mark{1}, time.Now()
	read := func() *store.Standing {
		standing, err := s.ReadStanding(t.Context(), []store.Mark{mark}, nil)
		require.NoError(t, err)
		return standing
	}
	revoke := func() {
		_, _, err := s.Deny(t.Context(), store.Denial{Mark: mark, Cutoff: store.Cutoff(now.Unix()), Life: time.Hour})
		require.NoError(t, err)
	}

	standing := read()
	revoke()
	for _, ahead := range []time.Duration{20 * time.Second, 10 * time.Second} {
		require.NoError(t, s.NoteAhead(t.Context(), map[store.Mark]time.Time{mark: now.Add(ahead)}, standing))
		assert.EqualValues(t, now.Unix(), standing.Cutoffs[mark])
	}
	revoke()
	assert.EqualValues(t, now.Unix()+20, read().Cutoffs[mark])
}

func TestANoticeRenewsAnEntryThatItDoesNotRaise(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	s := r.Open(t)
	for i, life := range []time.Duration{time.Minute, time.Hour} {
		news, _, err := s.Deny(t.Context(), store.Denial{Cutoff: store.Forever, Life: life, Notice: true})
		require.NoError(t, err)
		assert.Equal(t, i == 0, news)
		for key := range r.Contents(t, "deny") {
			assert.Greater(t, r.PTTL(t.Context(), key).Val(), life)
		}
	}
}

func TestALookupIsClaimedOnceAndOnlyItsHolderEndsIt(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	cache := storetest.OpenCache(t, r.StoreOptions())
	read := func() store.LookupState {
		states, err := cache.ReadLookups(t.Context(), []token.Digest{{1}})
		require.NoError(t, err)
		return states[0]
	}
	firstLook := read()
	claim := func() *store.Lookup {
		lookups, err := cache.ClaimLookups(t.Context(), []store.LookupState{firstLook}, false)
		require.NoError(t, err)
		return lookups[0]
	}

	overtaken := claim()
	assert.Nil(t, claim())
	r.Flush(t) // as if the lock had lapsed
	holder := claim()
	require.NoError(t, overtaken.Release(t.Context()))
	require.NoError(t, overtaken.Fail(t.Context(), time.Minute))
	require.NoError(t, overtaken.Finish(t.Context(), []byte("old"), time.Minute))
	assert.Equal(t, store.LookupState{ID: firstLook.ID, Running: true}, read())

	require.NoError(t, holder.Finish(t.Context(), []byte("new"), time.Minute))
	assert.Equal(t, store.LookupState{ID: firstLook.ID, Answer: "new"}, read())
	assert.Nil(t, claim(), "the second look finds the answer")
}

func TestAFetchThatWasOvertakenStoresNothing(t *testing.T) {
	t.Parallel()
	r := storetest.Deploy(t)
	s, id := r.Open(t), token.Digest{1}
	claim := func() *store.Fetch {
		fetch, err := s.ClaimFetch(t.Context(), id, store.KeyState{})
		require.NoError(t, err)
		return fetch
	}
	overtaken := claim()
	r.Flush(t)
	require.NoError(t, claim().Finish(t.Context(), &record.KeyStatus{Edition: 2}, []byte("new"), []store.Mark{{1}}, time.Hour))
	before := r.Contents(t)
	require.NoError(t, overtaken.Finish(t.Context(), &record.KeyStatus{Edition: 1}, []byte("old"), []store.Mark{{2}}, time.Hour))
	assert.Nil(t, claim())
	assert.Equal(t, before, r.Contents(t))
}
