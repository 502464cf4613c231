package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
)

// discoverFilter returns a filter that can be reconfigured, and the edit that has a fleet use it.
func discoverFilter(t *testing.T) (*stack.DiscoveredFilter, func(bootstrap map[string]any)) {
	t.Helper()
	d := &stack.DiscoveredFilter{Path: filepath.Join(t.TempDir(), "filter.json")}
	return d, func(bootstrap map[string]any) {
		envoy.SetNode(bootstrap, "test")
		assert.NoError(t, d.Adopt(bootstrap))
	}
}

// reload returns once every worker runs a new configuration, with those members.
func (s *streamSite) reload(t *testing.T, d *stack.DiscoveredFilter, members string) {
	t.Helper()
	token := s.login("reloader")
	s.await("200 reloader", token)
	before := s.count("restarts")
	require.NoError(t, d.Configure(`{"cluster":"tokengate","key_env":"TOKENGATE_FILTER_KEY"`+members+`}`))
	require.Eventually(t, func() bool {
		outcomes(s.lanes(), token)
		return s.count("restarts") >= before+4
	}, eventually, poll)
}
