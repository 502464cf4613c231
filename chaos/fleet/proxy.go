package fleet

import (
	"context"
	"errors"
	"fmt"
	"net"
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
	filter  stack.DiscoveredFilter
	version int
	started atomic.Bool
}

func (f *Fleet) addProxy(ctx context.Context, program string) (p *Proxy, err error) {
	p = &Proxy{Name: program, fleet: f, filter: stack.DiscoveredFilter{Path: filepath.Join(f.options.Dir, program+".json")}}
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
			envoy.SetNode(bootstrap, p.Name)
			unpublished = errors.Join(p.filter.Adopt(bootstrap), p.Reload())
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

// Reload gives the filter a configuration that it has not had before.
func (p *Proxy) Reload() error {
	p.version++
	return p.filter.Configure(fmt.Sprintf(`{"cluster":"tokengate","key_env":"TOKENGATE_FILTER_KEY","cache_size":%d}`, 4096+p.version))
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

// Kill ends Envoy as a crash would. It fails if the filter has logged an error.
func (p *Proxy) Kill() error {
	if p.Envoy == nil {
		return nil
	}
	process := p.Envoy
	err := crashed(p.Name, process.Process)
	p.started.Store(false)
	process.Kill()
	p.Envoy = nil
	if lines := process.FilterErrors(); len(lines) > 0 {
		err = errors.Join(err, fmt.Errorf("%s: %s", p.Name, lines[0]))
	}
	return errors.Join(err, p.fleet.keepLog(p.Name, process.Output()))
}
