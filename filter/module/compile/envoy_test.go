package compile

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
)

const timerFilter = "./testdata/timer"

// The control run: it shows that the fixture provokes the crash.
func TestUnpatchedTimerKillsTheVM(t *testing.T) {
	t.Parallel()
	wasm, err := goBuild(t.Context(), ".", timerFilter)
	require.NoError(t, err)
	proxy := startOldEnvoy(t, wasm)

	require.Equal(t, http.StatusServiceUnavailable, status(t, proxy.URL()))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, proxy.Output(), "poll_oneoff failed")
	}, 5*time.Second, 20*time.Millisecond)
}

func TestPatchedTimerSurvives(t *testing.T) {
	t.Parallel()
	wasm, err := build(t.Context(), ".", timerFilter)
	require.NoError(t, err)
	proxy := startOldEnvoy(t, wasm)

	for range 100 {
		require.Equal(t, http.StatusNoContent, status(t, proxy.URL()), proxy.Output())
	}
}

// startOldEnvoy loads a module into an Envoy whose poll_oneoff answers ENOSYS.
func startOldEnvoy(t *testing.T, wasm []byte) *stack.Envoy {
	t.Helper()
	module := filepath.Join(t.TempDir(), "filter.wasm")
	require.NoError(t, os.WriteFile(module, wasm, 0o600))
	unused, err := stack.FreeAddr() // the fixture answers every request itself
	require.NoError(t, err)

	proxy, err := stack.StartEnvoy(t.Context(), stack.EnvoyOptions{
		Program: "envoy-1.36",
		Config:  envoy.Options{Module: module, Upstream: unused, Control: []string{unused}, Quiet: true},
	})
	require.NoError(t, err)
	t.Cleanup(proxy.Stop)
	return proxy
}

func status(t *testing.T, url string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	response, err := (&http.Client{Timeout: 30 * time.Second}).Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}
