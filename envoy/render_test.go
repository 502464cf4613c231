package envoy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

func localOptions() Options {
	return Options{
		Listen:   "127.0.0.1:1000",
		Admin:    "127.0.0.1:1001",
		Upstream: "[::1]:1002",
		Control:  []string{"127.0.0.1:1003", "127.0.0.1:1004"},
	}
}

func rendered(t *testing.T, opts Options) map[string]any {
	t.Helper()
	text, err := Render(opts)
	require.NoError(t, err)
	var bootstrap map[string]any
	require.NoError(t, yaml.Unmarshal(text, &bootstrap))
	return bootstrap
}

func TestRenderUsesOnlyTheGivenAddresses(t *testing.T) {
	bootstrap := rendered(t, localOptions())
	assertAddress := func(owner map[string]any, ip string, port int) {
		t.Helper()
		assert.Equal(t, map[string]any{"address": ip, "port_value": port}, object(owner, "address", "socket_address"))
	}
	endpoint := func(cluster map[string]any, i int) map[string]any {
		return object(cluster, "load_assignment", "endpoints", 0, "lb_endpoints", i, "endpoint")
	}

	assertAddress(Listener(bootstrap), "127.0.0.1", 1000)
	assertAddress(object(bootstrap, "admin"), "127.0.0.1", 1001)
	upstream, control := UpstreamCluster(bootstrap), ControlCluster(bootstrap)
	assert.Subset(t, upstream, map[string]any{"name": "upstream", "type": "STATIC"})
	assertAddress(endpoint(upstream, 0), "::1", 1002)
	assert.Subset(t, control, map[string]any{"name": "tokengate", "type": "STATIC"})
	assertAddress(endpoint(control, 0), "127.0.0.1", 1003)
	assertAddress(endpoint(control, 1), "127.0.0.1", 1004)
}

func TestRenderKeepsTheFilterUnlessToldOtherwise(t *testing.T) {
	assertFilter := func(opts Options, module, config string) {
		t.Helper()
		plugin := object(ConnectionManager(rendered(t, opts)), "http_filters", 0, "typed_config", "config")
		assert.Equal(t, module, object(plugin, "vm_config", "code", "local")["filename"])
		assert.JSONEq(t, config, object(plugin, "configuration")["value"].(string))
	}

	opts := localOptions()
	assertFilter(opts, "/etc/envoy/tokengate.wasm", `{"cluster":"tokengate","key_env":"TOKENGATE_FILTER_KEY","cookie":"sid"}`)
	opts.Module, opts.Filter = "/opt/other.wasm", `{"bloom":false}`
	assertFilter(opts, opts.Module, opts.Filter)
}

func TestRenderDropsTheAdminPortAndAccessLog(t *testing.T) {
	opts := localOptions()
	assert.Contains(t, ConnectionManager(rendered(t, opts)), "access_log")

	opts.Admin, opts.Quiet = "", true
	bootstrap := rendered(t, opts)
	assert.NotContains(t, bootstrap, "admin")
	assert.NotContains(t, ConnectionManager(bootstrap), "access_log")
}

func TestEditHasTheLastWordAndLeavesNoTrace(t *testing.T) {
	opts := localOptions()
	opts.Edit = func(bootstrap map[string]any) { delete(bootstrap, "admin") }
	assert.NotContains(t, rendered(t, opts), "admin")
	assert.Contains(t, rendered(t, localOptions()), "admin")
}

func TestRenderNamesABadAddress(t *testing.T) {
	for want, spoil := range map[string]func(*Options){
		`listen address: ""`:                func(o *Options) { o.Listen = "" },
		`admin address: "127.0.0.1"`:        func(o *Options) { o.Admin = "127.0.0.1" },
		`upstream address: "upstream:8000"`: func(o *Options) { o.Upstream = "upstream:8000" },
		`control address: "[::1]:65536"`:    func(o *Options) { o.Control[1] = "[::1]:65536" },
	} {
		opts := localOptions()
		spoil(&opts)
		_, err := Render(opts)
		assert.ErrorContains(t, err, want)
	}
}
