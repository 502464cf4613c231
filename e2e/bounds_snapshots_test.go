package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/shared/wire"
)

func TestOnlyAFewSnapshotsAreSentAtOnce(t *testing.T) {
	f := &fleet{t: t, keys: stack.NewKeys(), redis: site.StartRedis(t, stack.RedisOptions{})}
	f.startAlone(stack.ServiceOptions{Binary: site.Binary})
	offered := func() bool { return f.callAsFilter(wire.SnapshotPath, nil) != nil }
	require.Eventually(t, offered, eventually, poll)

	// A window smaller than the snapshot keeps each download under way until it is closed.
	transport := &http.Transport{Protocols: new(http.Protocols), HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 16 << 10}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	conn, err := transport.NewClientConn(t.Context(), "http", f.replicas[0].FilterAddr)
	require.NoError(t, err)
	defer conn.Close()
	statuses := map[int]int{}
	for range 40 {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+f.replicas[0].FilterAddr+wire.SnapshotPath, http.NoBody)
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer "+f.keys.Filter)
		response, err := conn.RoundTrip(request) //nolint:bodyclose // the connection is closed below
		require.NoError(t, err)
		statuses[response.StatusCode]++
	}
	assert.Equal(t, map[int]int{http.StatusOK: 32, http.StatusServiceUnavailable: 8}, statuses)
	cursor, _ := f.changesSince(nil)
	assert.NotEmpty(t, cursor)

	require.NoError(t, conn.Close())
	require.Eventually(t, offered, eventually, poll)
}
