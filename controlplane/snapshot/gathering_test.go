package snapshot

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAGatheringHoldsOnlySoManyAndLosesNone(t *testing.T) {
	g := &gathering{maxHeld: 1000}
	for fingerprint := range uint64(1500) {
		g.add(fingerprint)
		require.Less(t, len(g.held), g.maxHeld)
	}
	g.pour(1)
	assert.Equal(t, 1500, g.count)
	assert.Less(t, g.filter.Fill(), 0.5)
	for fingerprint := range uint64(1500) {
		require.True(t, g.filter.MayHold(fingerprint))
	}
}
