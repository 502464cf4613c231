package store_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/token"
)

func TestPagesShowEachSessionOnceThoughManyEndTogether(t *testing.T) {
	t.Parallel()
	s, now := storetest.Deploy(t).Open(t), time.Now()
	var sessions []*store.Session
	for i := range 2 * inlineSessions {
		sessions = append(sessions, create(t, s, now, time.Duration(1+i%3)*time.Hour))
	}
	for _, limit := range []int{1, 5, inlineSessions, len(sessions), 1000} {
		assert.Equal(t, inListOrder(sessions), list(t, s, "alice", limit, now), "pages of %d", limit)
	}
}

func TestRevokingEachPageSkipsNothingOnTheNext(t *testing.T) {
	t.Parallel()
	s, now := storetest.Deploy(t).Open(t), time.Now()
	for range 2 * inlineSessions {
		create(t, s, now, time.Hour)
	}
	revoked := 0
	for next := new(store.Place); next != nil; {
		page, err := s.ListSubject(t.Context(), token.TagOf("alice"), *next, 5, now)
		require.NoError(t, err)
		for session := range slices.Values(page.Sessions) {
			revoked += revoke(t, s, &session, now)
		}
		next = page.Next
	}
	assert.Equal(t, 2*inlineSessions, revoked)
}
