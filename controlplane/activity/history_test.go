package activity

import (
	"context"
	"log/slog"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/controlplane/storetest"
)

func replica(t *testing.T, redis *storetest.Redis) (*History, *audit.Log) {
	t.Helper()
	history := NewHistory(redis.Open(t))
	return history, audit.New(slog.New(slog.DiscardHandler), history.Note)
}

func TestReplicasShareTheLatestRevocations(t *testing.T) {
	redis := storetest.Start(t)
	first, firstLog := replica(t, redis)
	second, secondLog := replica(t, redis)
	ctx := audit.WithActor(t.Context(), audit.Actor{Name: "admin-key:1", Address: "192.0.2.1:1"})

	for i := range 2 * HistoryLength {
		firstLog.Done(ctx, audit.Kick, slog.Int("sessions", i))
		if i == HistoryLength/2 {
			require.NoError(t, first.Flush(ctx))
		}
	}
	require.NoError(t, first.Flush(ctx))
	redis.Must(t, "CONFIG", "SET", "maxmemory", 1)
	secondLog.Done(ctx, audit.Revoke, slog.String("subject", "x"+strings.Repeat("é", maxDetailSize)))
	secondLog.Done(ctx, audit.Issue)

	recent, err := second.Recent(ctx)
	require.NoError(t, err)
	require.Len(t, recent, HistoryLength)
	assert.Equal(t, Revocation{recent[0].At, "revoke", "admin-key:1", map[string]string{
		"address": "192.0.2.1:1", "subject": "x" + strings.Repeat("é", maxDetailSize/2-1) + "\uFFFD",
	}}, recent[0])
	assert.Equal(t, strconv.Itoa(HistoryLength+1), recent[HistoryLength-1].Details["sessions"])
}

func TestAFailedFlushIsMadeUpFor(t *testing.T) {
	history, log := replica(t, storetest.Start(t))
	log.Done(t.Context(), audit.Revoke)
	ended, end := context.WithCancel(t.Context())
	end()
	require.Error(t, history.Flush(ended))

	recent, err := history.Recent(t.Context())
	require.NoError(t, err)
	assert.Len(t, recent, 1)
}
