package limits_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/wire"
)

func TestADrawGetsItsNeedAndAtMostAnEighthOfTheRest(t *testing.T) {
	t.Parallel()
	eachAlgorithm(t, 100, func(t *testing.T, r replica, limit *wire.Limit) {
		t.Helper()
		for _, step := range []struct{ need, ahead, granted, remaining int64 }{
			{0, 0, 0, 100}, {1, 2, 3, 97}, {1, 50, 13, 84}, {0, 50, 10, 74}, {67, 50, 67, 7}, {0, 1, 0, 7}, {9, 9, 7, 0}, {1, 1, 0, 0},
		} {
			drawn := r.draw(t, limit, "alice", step.need, step.ahead)
			assert.Equal(t, []int64{step.granted, step.remaining}, []int64{drawn.Granted, drawn.Remaining}, step)
			assert.Equal(t, step.remaining == 0, drawn.RetryMs > 0, step)
			assert.Equal(t, step.remaining == 100, drawn.ResetMs == 0, step)
		}
	})
}

// everyKind has a limit for each way in which two can differ, and a few keys for each.
func everyKind() *wire.DrawRequest {
	request := new(wire.DrawRequest)
	for _, name := range [][2]string{{"ab", ""}, {"a", "b"}, {"", "ab"}, {"a", ""}, {"Zoë {x}:quux", "*"}} {
		for per := range wire.Limit_PER_ADDRESS + 1 {
			for _, limit := range []*wire.Limit{bucket(1, day, 1000), window(1000, day)} {
				limit.Name, limit.Plan, limit.Per = name[0], name[1], per
				for _, key := range []string{"", "b", "{quux}"} {
					request.Draws = append(request.Draws, &wire.Draw{Limit: uint32(len(request.Limits)), Key: []byte(key), Need: int64(len(request.Draws) + 1)})
				}
				request.Limits = append(request.Limits, limit)
			}
		}
	}
	return request
}

// A Cluster refuses a script whose keys span slots, even when one node has them all.
func TestEachCountHasAWellFormedKeyOfItsOwnOnAClusterToo(t *testing.T) {
	t.Parallel()
	cluster, request := storetest.StartCluster(t), everyKind()
	r := startOn(t, cluster, cluster.StoreOptions())
	for i, drawn := range r.drawAll(t, request) {
		need := request.Draws[i].Need
		assert.Equal(t, []int64{need, 1000 - need}, []int64{drawn.Granted, drawn.Remaining})
	}
	for _, key := range r.redis.KeysLike(t, "*") {
		assert.Regexp(t, `^auth:token:test:(bucket|window|addresses):\{[a-z0-9]{2}\}:[0-9a-f]{32}$`, key)
		assert.Positive(t, r.lapses(t, key))
	}
}

func TestScansOfSessionsPassOverLimits(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.drawAll(t, everyKind())
	s := r.redis.Open(t)
	for from, first := uint64(0), true; first || from != 0; first = false {
		sessions, next, err := s.Scan(t.Context(), from)
		require.NoError(t, err)
		extras, _, err := s.ScanExtras(t.Context(), from)
		require.NoError(t, err)
		assert.Zero(t, len(sessions)+len(extras))
		from = next
	}
}

func TestADrawSurvivesAFlushedScriptCache(t *testing.T) {
	t.Parallel()
	r, request := start(t), oneEach(bucket(1, day, 10), numbered(0, 50)...)
	for round := range int64(3) {
		for _, drawn := range r.drawAll(t, request) {
			require.Equal(t, 9-round, drawn.Remaining)
		}
		r.redis.MustOnAll(t, "SCRIPT", "FLUSH")
	}
}

func TestLoneServer_ADrawWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	t.Parallel()
	server, limit := storetest.Start(t), bucket(1, day, 10)
	options, relay := server.Relayed(t)
	r := startOn(t, server, options)
	r.draw(t, limit, "alice", 1, 0)
	relay.Lose("evalsha")
	_, err := r.Draw(t.Context(), oneEach(limit, "alice"))
	require.Error(t, err)
	assert.EqualValues(t, 8, r.draw(t, limit, "alice", 0, 0).Remaining)
}

func TestADamagedCountFailsOnlyTheDrawsOfItsShard(t *testing.T) {
	t.Parallel()
	r, limit, keys := start(t), bucket(1, day, 10), numbered(0, 50)
	r.draw(t, limit, keys[0], 1, 0)
	r.redis.Must(t, "SET", r.onlyKey(t, "bucket"), "junk")
	answer, err := r.Draw(t.Context(), oneEach(limit, keys...))
	require.NoError(t, err)
	assert.Equal(t, &wire.Drawn{Failed: true}, answer.Results[0])
	var granted int64
	for _, drawn := range answer.Results {
		granted += drawn.Granted
	}
	assert.Greater(t, granted, int64(40))
}
