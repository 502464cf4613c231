package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/envoy"
)

// A new configuration is a second root context in the same VM, and the old one is
// deleted once its last stream has gone.
func TestTheConfigurationChangesUnderLoad(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "filter.json")
	var filter, configuration map[string]any
	publish := func() {
		text, _ := json.Marshal(map[string]any{"resources": []any{filter}})
		assert.NoError(t, os.WriteFile(path+".new", text, 0o600))
		assert.NoError(t, os.Rename(path+".new", path))
	}
	var first sync.Once
	f := newFleet(t, fleetOptions{edit: func(bootstrap map[string]any) {
		filters := envoy.ConnectionManager(bootstrap)["http_filters"].([]any)
		first.Do(func() {
			filter, configuration = filters[0].(map[string]any), envoy.Plugin(bootstrap)["configuration"].(map[string]any)
			filter["@type"] = "type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig"
			publish()
		})
		bootstrap["node"] = map[string]any{"id": "test", "cluster": "test"}
		filters[0] = map[string]any{"name": "tokengate", "config_discovery": map[string]any{
			"config_source": map[string]any{"path_config_source": map[string]any{"path": path}},
			"type_urls":     []any{"type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm"},
		}}
	}})

	token := f.login("alice")
	stop := load(t, f.lanes(), 2, func(l *lane) string { return l.use(f.login("bob")) })
	for version := range uint64(3) {
		f.expect("200 alice", token)
		configuration["value"] = fmt.Sprintf(`{"cluster":"tokengate","key_env":"TOKENGATE_FILTER_KEY","cache_size":%d}`, 1000+version)
		publish()
		require.Eventually(t, func() bool { return f.count("restarts") >= 4*(version+2) }, eventually, poll)
	}
	assertOnly(t, stop(), "200 bob")
	f.revoke(admin.RevokeRequest{Token: token})
	f.expect("401 revoked", token)
}
