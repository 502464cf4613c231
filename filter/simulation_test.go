package filter_test

import (
	"cmp"
	"flag"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	firstSeed = flag.Uint64("seed", 0, "simulate this seed alone, or start from it")
	seedCount = flag.Uint64("seeds", 0, "simulate this many seeds")
)

func seedsToRun() (first, last uint64) {
	count := uint64(3)
	if *firstSeed != 0 {
		count = 1
	}
	first = max(*firstSeed, 1)
	return first, first + cmp.Or(*seedCount, count) - 1
}

// leastLoad is what each run must have seen to prove anything.
var leastLoad = map[string]int{
	"requests": 30_000, "admitted": 10_000, "admitted at once": 3000, "admitted after healing": 1000,
	"admitted while a revoke waited": 100, "admitted with changed roles": 100, "asked after a revoke": 1000,
	"revoked": 1000, "expired": 300, "unknown": 3000, "ambiguous": 100, "rate_limited": 50, "shadowed": 100,
	"control_unreachable": 50, "left while waiting": 100, "ended as revoked": 20,
	"faults": 300, "incomplete syncs": 100, "Bloom refusals": 500,
}

// rareLoad is what the runs must have seen between them.
var rareLoad = []string{"store_down", "issuer_down", "admitted by a slow provider", "ended as control_unreachable"}

func TestASimulatedFleetKeepsThePromises(t *testing.T) {
	first, last := seedsToRun()
	totals := map[string]int{}
	for seed := first; seed <= last; seed++ {
		t.Run("seed "+strconv.FormatUint(seed, 10), func(t *testing.T) {
			s := newSimulation(t, seed, fleetSize)
			t.Logf("replay with: go test ./filter -run SimulatedFleet -seed %d", seed)
			s.run()
			require.Empty(t, s.violations, "the first of each kind")
			for event, least := range leastLoad {
				assert.GreaterOrEqual(t, s.seen[event], least, "too few of %q to prove anything", event)
			}
			for event, n := range s.seen {
				totals[event] += n
			}
		})
	}
	for _, event := range slices.Sorted(maps.Keys(totals)) {
		t.Logf("%10d %s", totals[event], event)
	}
	for _, event := range rareLoad {
		assert.True(t, first == last || totals[event] > 0, "no run saw %q", event)
	}
}

const smallFleet = fleetSize / 8

func TestASeedAlwaysGivesTheSameTrace(t *testing.T) {
	traceOf := func(seed uint64) uint64 {
		s := newSimulation(t, seed, smallFleet)
		s.run()
		return s.trace.Sum64()
	}
	trace := traceOf(1)
	assert.Equal(t, trace, traceOf(1))
	assert.NotEqual(t, trace, traceOf(2))
}

func TestTheSimulationCatchesABrokenService(t *testing.T) {
	for promise, breakIt := range map[string]func(*simulation){
		"P1": func(s *simulation) { s.revokeWait = waitFor(s.replicas[0].lease) }, // for the shortest lease only
		"P2": func(s *simulation) { s.scansFirst = true },
	} {
		s := newSimulation(t, 1, fleetSize)
		breakIt(s)
		s.run()
		assert.Contains(t, s.violations, promise)
	}
}
