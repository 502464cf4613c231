package e2e

import (
	"encoding/json"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/envoy"
)

// discoveredFilter has Envoy load the filter's configuration from a file that can change.
type discoveredFilter struct {
	t                     *testing.T
	path                  string
	first                 sync.Once
	filter, configuration map[string]any
}

func (d *discoveredFilter) edit(bootstrap map[string]any) {
	filters := envoy.ConnectionManager(bootstrap)["http_filters"].([]any)
	d.first.Do(func() {
		d.filter, d.configuration = filters[0].(map[string]any), envoy.Plugin(bootstrap)["configuration"].(map[string]any)
		d.filter["@type"] = "type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig"
		d.publish()
	})
	envoy.SetNode(bootstrap, "test")
	filters[0] = map[string]any{"name": "tokengate", "config_discovery": map[string]any{
		"config_source": map[string]any{"path_config_source": map[string]any{"path": d.path}},
		"type_urls":     []any{"type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm"},
	}}
}

func (d *discoveredFilter) publish() {
	text, _ := json.Marshal(map[string]any{"resources": []any{d.filter}})
	assert.NoError(d.t, os.WriteFile(d.path+".new", text, 0o600))
	assert.NoError(d.t, os.Rename(d.path+".new", d.path))
}

// reload returns once every worker runs a new configuration, with those members.
func (s *streamSite) reload(t *testing.T, d *discoveredFilter, members string) {
	t.Helper()
	token := s.login("reloader")
	s.await("200 reloader", token)
	before := s.count("restarts")
	d.configuration["value"] = `{"cluster":"tokengate","key_env":"TOKENGATE_FILTER_KEY"` + members + `}`
	d.publish()
	require.Eventually(t, func() bool {
		outcomes(s.lanes(), token)
		return s.count("restarts") >= before+4
	}, eventually, poll)
}
