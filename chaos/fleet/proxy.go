package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/tokengate/tokengate/chaos/relay"
	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
)

// Workers is how many each proxy has.
const Workers = 2

// Proxy is an Envoy on envoy.yaml, which keeps its address across restarts.
type Proxy struct {
	Name  string
	Addr  string
	Links []*relay.Relay // to each service replica
	Envoy *stack.Envoy   // nil while it is down

	fleet   *Fleet
	filter  map[string]any // as Envoy discovers it, in a file
	plugin  map[string]any // a part of that
	version int
	started atomic.Bool
}

func (f *Fleet) addProxy(ctx context.Context, program string) (p *Proxy, err error) {
	p = &Proxy{Name: program, fleet: f}
	if p.Addr, err = stack.FreeAddr(); err != nil {
		return nil, err
	}
	for _, s := range f.Services {
		link, err := f.relayTo(ctx, s.Options.FilterListen)
		if err != nil {
			return nil, err
		}
		p.Links = append(p.Links, link)
	}
	f.Proxies = append(f.Proxies, p)
	return p, nil
}

// Start returns once Envoy listens.
func (p *Proxy) Start(ctx context.Context) (err error) {
	var unpublished error
	config := envoy.Options{
		Listen: p.Addr, Upstream: p.fleet.upstream.Listener.Addr().String(), Module: p.fleet.options.Build.Module, Quiet: true,
		Edit: func(bootstrap map[string]any) {
			envoy.Listener(bootstrap)["connection_balance_config"] = map[string]any{"exact_balance": map[string]any{}}
			p.discoverFilter(bootstrap)
			unpublished = p.Reload()
		},
	}
	for _, link := range p.Links {
		config.Control = append(config.Control, link.Addr)
	}
	p.Envoy, err = stack.StartEnvoy(ctx, stack.EnvoyOptions{Program: p.Name, Workers: Workers, FilterKey: p.fleet.Keys.Filter, Config: config})
	p.started.Store(err == nil)
	return errors.Join(unpublished, err)
}

// Dial fails until all workers listen, or the first to do so would get every connection.
func (p *Proxy) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if !p.started.Load() {
		return nil, errors.New("the proxy is down")
	}
	return new(net.Dialer).DialContext(ctx, network, addr)
}

func (p *Proxy) filterFile() string { return filepath.Join(p.fleet.options.Dir, p.Name+".json") }

func (p *Proxy) discoverFilter(bootstrap map[string]any) {
	filters := envoy.ConnectionManager(bootstrap)["http_filters"].([]any)
	p.filter, p.plugin = filters[0].(map[string]any), envoy.Plugin(bootstrap)
	p.filter["@type"] = "type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig"
	envoy.SetNode(bootstrap, p.Name)
	filters[0] = map[string]any{"name": p.filter["name"], "config_discovery": map[string]any{
		"config_source": map[string]any{"path_config_source": map[string]any{"path": p.filterFile()}},
		"type_urls":     []any{"type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm"},
	}}
}

// Reload gives the filter a configuration that it has not had before.
func (p *Proxy) Reload() error {
	p.version++
	p.plugin["configuration"].(map[string]any)["value"] = fmt.Sprintf(`{"cluster":"tokengate","key_env":"TOKENGATE_FILTER_KEY","cache_size":%d}`, 4096+p.version)
	text, err := json.Marshal(map[string]any{"resources": []any{p.filter}})
	if err != nil {
		return err
	}
	// Envoy watches for a move.
	return errors.Join(os.WriteFile(p.filterFile()+".new", text, 0o600), os.Rename(p.filterFile()+".new", p.filterFile()))
}

// Reloads counts the configurations that Envoy has loaded.
func (p *Proxy) Reloads(ctx context.Context) (uint64, error) {
	stats, err := p.Envoy.Stats(ctx)
	return stats["extension_config_discovery.http_filter.tokengate.config_reload"], err
}

// CheckSpread fails unless every worker has a connection.
func (p *Proxy) CheckSpread(ctx context.Context) error {
	stats, err := p.Envoy.Stats(ctx)
	for i := range Workers {
		if stats[fmt.Sprintf("listener.%s.worker_%d.downstream_cx_active", strings.ReplaceAll(p.Addr, ":", "_"), i)] == 0 {
			err = errors.Join(err, fmt.Errorf("worker %d of %s gets no requests", i, p.Name))
		}
	}
	return err
}

// Kill ends Envoy as a crash would. It fails if the filter has crashed, which its
// reload would hide behind a few 503s.
func (p *Proxy) Kill() error {
	if p.Envoy == nil {
		return nil
	}
	process := p.Envoy.Process
	err := crashed(p.Name, process)
	p.started.Store(false)
	process.Kill()
	p.Envoy = nil
	for line := range strings.Lines(process.Output()) {
		if strings.Contains(line, "[wasm]") && (strings.Contains(line, "[error]") || strings.Contains(line, "[critical]")) {
			err = errors.Join(err, fmt.Errorf("%s: %s", p.Name, line))
			break
		}
	}
	return errors.Join(err, p.fleet.keepLog(p.Name, process.Output()))
}
