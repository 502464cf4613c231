package filter_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tokengate/tokengate/filter"
)

func TestElapsedTimeIsTheLargerOfBothClocks(t *testing.T) {
	const s = time.Second
	var clock filter.Clock
	monotonic, wall := 5*s, 1_800_000_000*s
	last := clock.Instant(monotonic, wall)
	for _, step := range []struct {
		name                     string
		monotonic, wall, elapsed time.Duration
	}{
		{"running", s, s, s},
		{"suspended", 0, 60 * s, 60 * s},
		{"set back", s, -3600 * s, s},
		{"suspended after being set back", s, 10 * s, 10 * s},
		{"running again", s, s, s},
	} {
		monotonic, wall = monotonic+step.monotonic, wall+step.wall
		now := clock.Instant(monotonic, wall)
		assert.Equal(t, step.elapsed, now.Sub(last), step.name)
		last = now
	}
}

func TestNoiseBetweenTheClocksDoesNotAddUp(t *testing.T) {
	var clock filter.Clock
	start := clock.Instant(0, 0)
	for i := range 100_000 {
		clock.Instant(time.Duration(i*1000), time.Duration(i*1000+i%2*500))
	}
	assert.Equal(t, time.Second, clock.Instant(time.Second, time.Second).Sub(start))
}
