package site

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/internal/stack"
)

// FreeAddr returns a loopback address that nothing listens on.
func FreeAddr(t *testing.T) string {
	t.Helper()
	addr, err := stack.FreeAddr()
	require.NoError(t, err)
	return addr
}

// StartRedis runs a lone server until the test ends.
func StartRedis(t *testing.T, options stack.RedisOptions) *stack.Redis {
	t.Helper()
	server, err := stack.StartRedis(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	return server
}

// PathWith returns a value for PATH that has the named programs alone.
func PathWith(t *testing.T, programs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range programs {
		path, err := stack.Find(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(dir, name)))
	}
	return dir
}

// DevArgs puts "tokengate dev" on free addresses.
func DevArgs(t *testing.T, gateway string) []string {
	t.Helper()
	return []string{"dev", "--gateway", gateway, "--listen", FreeAddr(t), "--admin-listen", FreeAddr(t), "--filter-listen", FreeAddr(t)}
}
