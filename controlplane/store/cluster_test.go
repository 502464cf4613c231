package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARedirectsAddressIsMadeFitToDial(t *testing.T) {
	for given, want := range map[string]string{
		"10.0.0.2:6380": "10.0.0.2:6380", "node-2:6380": "node-2:6380", ":6380": "[fd00::1]:6380",
		"fd00::2:6380": "[fd00::2]:6380", "[fd00::2]:6380": "[fd00::2]:6380", "::1:6380": "[::1]:6380",
	} {
		assert.Equal(t, want, reachedFrom("[fd00::1]:6379", given))
	}
}
