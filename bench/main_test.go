package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryScenarioRunsByDefault(t *testing.T) {
	s, err := parseFlags(nil)
	require.NoError(t, err)
	assert.Len(t, s.scenarios, len(scenarios))
}

func TestBadFlagsAreNamed(t *testing.T) {
	for arg, want := range map[string]string{
		"-scenarios=cached,warm": `no scenario "warm"`,
		"-rounds=0":              "-rounds",
		"cached":                 `unexpected argument "cached"`,
	} {
		_, err := parseFlags([]string{arg})
		assert.ErrorContains(t, err, want)
	}
}
