package image

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTagMustBeGivenInFull(t *testing.T) {
	for _, text := range []string{
		"", "filter", "filter:v1", "team/filter:v1", "registry.example/filter", "registry.example/Filter:v1",
		"https://registry.example/filter:v1", "robot:hunter2@registry.example/filter:v1",
	} {
		_, err := ParseTag(text, false)
		require.ErrorContains(t, err, "REGISTRY/REPOSITORY:TAG", text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestPlainHTTPIsOnlyByChoice(t *testing.T) {
	for plainHTTP, scheme := range map[bool]string{false: "https", true: "http"} {
		tag, err := ParseTag("registry.example/team/filter:v1", plainHTTP)
		require.NoError(t, err)
		assert.Equal(t, scheme, tag.Scheme())
	}
}
