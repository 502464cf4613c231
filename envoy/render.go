// Package envoy holds the Envoy bootstrap that users copy, and renders it for
// one machine. Local runs edit that file rather than keep their own, so the
// tests exercise the configuration that ships.
package envoy

import (
	"fmt"

	"go.yaml.in/yaml/v4"
)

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

	// Edit has the last word on the bootstrap.
	Edit func(bootstrap map[string]any)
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
