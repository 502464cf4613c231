package main

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func oneSecond(requests int, u usage) sample {
	return sample{Requests: requests, Elapsed: time.Second, P50: time.Millisecond, P99: 2500 * time.Microsecond, usage: u}
}

func TestMedian(t *testing.T) {
	values := []time.Duration{90, 10, 20}
	assert.EqualValues(t, 20, median(values))
	assert.Equal(t, []time.Duration{90, 10, 20}, values, "the rounds must stay in order")
	assert.EqualValues(t, 25, median([]time.Duration{90, 10, 30, 20}))
	assert.EqualValues(t, 7, median([]time.Duration{7}))
}

func TestRaceRotatesWhoGoesFirst(t *testing.T) {
	var order string
	l := lab{rounds: 3}
	result, err := l.race([]*setup{{name: "a"}, {name: "b"}, {name: "c"}}, func(s *setup) (turn, error) {
		return func() (sample, error) {
			order += s.name
			return oneSecond(len(order), usage{}), nil
		}, nil
	})
	require.NoError(t, err)
	assert.Equal(t, "abc"+"bca"+"cab", order)
	assert.Equal(t, []sample{oneSecond(1, usage{}), oneSecond(6, usage{}), oneSecond(8, usage{})}, result.samples["a"])
}

func TestRaceFailsWithAnyTurn(t *testing.T) {
	l := lab{rounds: 1}
	_, err := l.race([]*setup{{name: "a"}}, func(*setup) (turn, error) {
		return func() (sample, error) { return sample{}, errors.New("wrong status") }, nil
	})
	assert.EqualError(t, err, "a, round 1: wrong status")
}

func TestStandingsReportMediansAgainstThePeer(t *testing.T) {
	cached := usage{envoyCPU: 600 * time.Millisecond}
	checked := usage{envoyCPU: 500 * time.Millisecond, backendCPU: 250 * time.Millisecond}
	result := standings{
		names: []string{tokengateName, peerName},
		samples: map[string][]sample{
			tokengateName: {oneSecond(30_000, cached), oneSecond(12_000, cached), oneSecond(20_000, cached)},
			peerName:      {oneSecond(10_000, checked), oneSecond(8000, checked), oneSecond(11_000, checked)},
		},
	}
	assert.Equal(t, table{
		{tokengateName, "20,000", "2.00", "1.50-3.00", "1.00 ms", "2.50 ms", "30.00 µs", "-"},
		{peerName, "10,000", "1.00", "1.00-1.00", "1.00 ms", "2.50 ms", "50.00 µs", "25.00 µs"},
	}, result.table()[1:])

	assert.Equal(t, `## Targets

| Target | Measured | Result |
|---|---|---|
| Easy: at least 2.0x the requests/s of ext_authz + Redis | 2.00x | met |
| Hard: at least 2.1x the requests/s of ext_authz + Redis | 2.00x | **missed** |
`, verdicts([]target{result.speedTarget(tokengateName, peerName, "Easy", 2), result.speedTarget(tokengateName, peerName, "Hard", 2.1)}).String())
}

func TestATurnOnTheWrongPathIsRejected(t *testing.T) {
	s := setup{hitCounter: "hits", lookupCounters: []string{"checks"}}
	counted := func(hits, checks uint64) sample {
		return oneSecond(100, usage{counters: map[string]uint64{"hits": hits, "checks": checks}})
	}
	assert.NoError(t, s.confirmCached(counted(99, 1)))
	assert.EqualError(t, s.confirmCached(counted(98, 2)), "only 98 of 100 requests hit the cache")
	assert.NoError(t, s.confirmUnseen(counted(0, 100)))
	assert.EqualError(t, s.confirmUnseen(counted(1, 100)), "1 requests hit the cache")
	assert.EqualError(t, s.confirmUnseen(counted(0, 99)), "checks rose by only 99 in 100 requests")
}

func TestTargetsMayNameAnyRival(t *testing.T) {
	result := standings{samples: map[string][]sample{
		"few":    {oneSecond(1000, usage{})},
		"many":   {oneSecond(950, usage{})},
		pairName: {oneSecond(250, usage{})},
	}}
	assert.Equal(t, target{"Few: at least 3.5x the requests/s of " + pairName, "4.00x", true}, result.speedTarget("few", pairName, "Few", 3.5))
	assert.Equal(t, target{"Many: at most 5% fewer requests/s than few", "-5.0%", true}, result.lossTarget("many", "few", "Many", 0.05))
	assert.False(t, result.lossTarget("many", "few", "Many", 0.04).met)
}
