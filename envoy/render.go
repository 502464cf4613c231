// Package envoy holds the Envoy bootstrap that users copy, and renders it for
// one machine. Local runs edit that file rather than keep their own, so the
// tests exercise the configuration that ships.
package envoy

import (
	_ "embed"
	"fmt"
	"net/netip"

	"go.yaml.in/yaml/v3"
)

//go:embed envoy.yaml
var shipped []byte

// Options says what differs from envoy.yaml. Addresses are IP:port, since a
// rendered bootstrap never resolves a name.
type Options struct {
	Listen   string
	Admin    string // "" means no admin port
	Upstream string
	Control  []string // the --filter-listen address of each replica
	Module   string   // the path of the Wasm module; "" keeps the file's
	Filter   string   // the filter's JSON configuration; "" keeps the file's
	Quiet    bool     // no access log

	// Edit has the last word on the bootstrap. It is for tests and benchmarks.
	Edit func(bootstrap map[string]any)
}

// Shipped returns a copy of envoy.yaml to edit.
func Shipped() (bootstrap map[string]any) {
	if err := yaml.Unmarshal(shipped, &bootstrap); err != nil {
		panic(err) // it is compiled in
	}
	return bootstrap
}

// Render returns envoy.yaml, as YAML, with the options applied.
func Render(opts Options) ([]byte, error) {
	bootstrap := Shipped()
	if err := setAddresses(bootstrap, opts); err != nil {
		return nil, err
	}

	if opts.Module != "" {
		object(VM(bootstrap), "code", "local")["filename"] = opts.Module
	}
	if opts.Filter != "" {
		FilterConfig(bootstrap)["value"] = opts.Filter
	}
	if opts.Quiet {
		delete(ConnectionManager(bootstrap), "access_log")
	}
	if opts.Edit != nil {
		opts.Edit(bootstrap)
	}
	return yaml.Marshal(bootstrap)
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

// SetListeners sets where Envoy listens, as IP:port. An empty admin means no admin port.
func SetListeners(bootstrap map[string]any, listen, admin string) error {
	if err := setAddress(Listener(bootstrap), listen); err != nil {
		return fmt.Errorf("listen address: %w", err)
	}
	if admin == "" {
		delete(bootstrap, "admin")
	} else if err := setAddress(object(bootstrap, "admin"), admin); err != nil {
		return fmt.Errorf("admin address: %w", err)
	}
	return nil
}

func setAddresses(bootstrap map[string]any, opts Options) error {
	if err := SetListeners(bootstrap, opts.Listen, opts.Admin); err != nil {
		return err
	}
	if err := SetEndpoints(UpstreamCluster(bootstrap), opts.Upstream); err != nil {
		return fmt.Errorf("upstream address: %w", err)
	}
	if err := SetEndpoints(ControlCluster(bootstrap), opts.Control...); err != nil {
		return fmt.Errorf("control address: %w", err)
	}
	return nil
}

// SetEndpoints points a cluster at addresses given as IP:port.
func SetEndpoints(cluster map[string]any, addrs ...string) error {
	endpoints := make([]any, len(addrs))
	for i, addr := range addrs {
		endpoint := map[string]any{}
		if err := setAddress(endpoint, addr); err != nil {
			return err
		}
		endpoints[i] = map[string]any{"endpoint": endpoint}
	}
	resolveNothing(cluster)
	object(cluster, "load_assignment", "endpoints", 0)["lb_endpoints"] = endpoints
	return nil
}

// SetHost points a cluster of envoy.yaml at a DNS name or an IP address.
func SetHost(cluster map[string]any, host string, port uint16) {
	if _, err := netip.ParseAddr(host); err == nil {
		resolveNothing(cluster)
	}
	object(cluster, "load_assignment", "endpoints", 0, "lb_endpoints", 0, "endpoint")["address"] = socketAddress(host, port)
}

func resolveNothing(cluster map[string]any) {
	cluster["type"] = "STATIC"
	delete(cluster, "dns_lookup_family")
}

func setAddress(owner map[string]any, addr string) error {
	parsed, err := netip.ParseAddrPort(addr)
	if err != nil {
		return fmt.Errorf("%q is not an IP address and port, such as 127.0.0.1:8080", addr)
	}
	owner["address"] = socketAddress(parsed.Addr().String(), parsed.Port())
	return nil
}

func socketAddress(host string, port uint16) map[string]any {
	return map[string]any{"socket_address": map[string]any{"address": host, "port_value": int(port)}}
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
