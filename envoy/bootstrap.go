package envoy

import (
	_ "embed"

	"go.yaml.in/yaml/v4"
)

//go:embed envoy.yaml
var shipped []byte

// Shipped returns a copy of envoy.yaml to edit.
func Shipped() (bootstrap map[string]any) {
	if err := yaml.Unmarshal(shipped, &bootstrap); err != nil {
		panic(err) // it is compiled in
	}
	return bootstrap
}

// ConnectionManager returns the gateway's HTTP settings, for an Edit function
// to change. The first of its http_filters is tokengate.
func ConnectionManager(bootstrap map[string]any) map[string]any {
	return object(Listener(bootstrap), "filter_chains", 0, "filters", 0, "typed_config")
}

// Plugin returns the Wasm filter's settings, for an Edit function to change.
func Plugin(bootstrap map[string]any) map[string]any {
	return object(ConnectionManager(bootstrap), "http_filters", 0, "typed_config", "config")
}

// VM returns the settings of the filter's Wasm VM.
func VM(bootstrap map[string]any) map[string]any { return object(Plugin(bootstrap), "vm_config") }

// FilterConfig returns the object whose "value" is the filter's JSON.
func FilterConfig(bootstrap map[string]any) map[string]any {
	return object(Plugin(bootstrap), "configuration")
}

// ControlCluster returns the cluster that the filter calls, for an Edit
// function to change.
func ControlCluster(bootstrap map[string]any) map[string]any {
	return object(bootstrap, "static_resources", "clusters", 0)
}

// UpstreamCluster returns the protected service, for an Edit function to change.
func UpstreamCluster(bootstrap map[string]any) map[string]any {
	return object(bootstrap, "static_resources", "clusters", 1)
}

// Listener returns the gateway's listener, for an Edit function to change.
func Listener(bootstrap map[string]any) map[string]any {
	return object(bootstrap, "static_resources", "listeners", 0)
}

// SetNode names the proxy. The console shows the id, and Envoy needs one to discover configuration.
func SetNode(bootstrap map[string]any, id string) {
	bootstrap["node"] = map[string]any{"id": id, "cluster": id}
}

// object follows map keys and list indexes. The document is compiled in, so a
// path that leads nowhere is a bug in this package, and panics in its tests.
func object(node any, path ...any) map[string]any {
	for _, step := range path {
		switch step := step.(type) {
		case string:
			node = node.(map[string]any)[step]
		case int:
			node = node.([]any)[step]
		}
	}
	return node.(map[string]any)
}
