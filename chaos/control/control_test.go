package control

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachSabotageStillFindsItsLine(t *testing.T) {
	for _, c := range All {
		_, err := c.sabotaged("../..")
		assert.NoError(t, err)
	}
}

func TestAMissingLineIsAnError(t *testing.T) {
	_, err := Control{file: "go.mod", line: "no such line"}.sabotaged("../..")
	assert.ErrorContains(t, err, "0 times")
}
