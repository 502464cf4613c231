package stack

import (
	"encoding/json"
	"errors"
	"os"
	"sync"

	"github.com/tokengate/tokengate/envoy"
)

// DiscoveredFilter has Envoy load the filter from a file, so that a running proxy can be
// given another configuration. Several proxies may share one.
type DiscoveredFilter struct {
	Path string

	mu                    sync.Mutex
	filter, configuration map[string]any // the second is a part of the first
}

// Adopt moves the filter out of a bootstrap, which needs a node. The first call writes it to the file.
func (d *DiscoveredFilter) Adopt(bootstrap map[string]any) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	filters := envoy.ConnectionManager(bootstrap)["http_filters"].([]any)
	if d.filter == nil {
		d.filter, d.configuration = filters[0].(map[string]any), envoy.FilterConfig(bootstrap)
		d.filter["@type"] = "type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig"
		err = d.write()
	}
	filters[0] = map[string]any{"name": d.filter["name"], "config_discovery": map[string]any{
		"config_source": map[string]any{"path_config_source": map[string]any{"path": d.Path}},
		"type_urls":     []any{"type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm"},
	}}
	return err
}

// Configure replaces the filter's JSON. It does not wait for Envoy.
func (d *DiscoveredFilter) Configure(config string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.configuration["value"] = config
	return d.write()
}

func (d *DiscoveredFilter) write() error {
	text, err := json.Marshal(map[string]any{"resources": []any{d.filter}})
	if err != nil {
		return err
	}
	// Envoy watches for a move.
	return errors.Join(os.WriteFile(d.Path+".new", text, 0o600), os.Rename(d.Path+".new", d.Path))
}
