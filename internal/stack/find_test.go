package stack

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writeScript(t *testing.T, dir, name, script string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700))
	return path
}

func TestFindLooksOnPathAndThenInTheCache(t *testing.T) {
	onPath, cache := t.TempDir(), t.TempDir()
	t.Setenv("PATH", onPath)
	t.Setenv("TOKENGATE_CACHE", cache)

	_, err := Find("envoy")
	require.ErrorContains(t, err, "scripts/install envoy")

	for _, dir := range []string{filepath.Join(cache, "bin"), onPath} {
		want := writeScript(t, dir, "envoy", "")
		got, err := Find("envoy")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestCacheDirPrefersTheMostSpecificVariable(t *testing.T) {
	t.Setenv("TOKENGATE_CACHE", "")
	t.Setenv("XDG_CACHE_HOME", "")
	for _, step := range []struct{ variable, want string }{
		{"HOME", "/dir/.cache/tokengate"},
		{"XDG_CACHE_HOME", "/dir/tokengate"},
		{"TOKENGATE_CACHE", "/dir"},
	} {
		t.Setenv(step.variable, "/dir")
		got, err := CacheDir()
		require.NoError(t, err)
		assert.Equal(t, step.want, got)
	}
}
