// Package dev runs the whole product on loopback: Redis, the control service,
// Envoy with the filter, and an echo upstream.
package dev

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/tokengate/tokengate/controlplane"
	"github.com/tokengate/tokengate/controlplane/settings"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/filter/module"
	"github.com/tokengate/tokengate/internal/stack"
)

// Options has the addresses to listen on.
type Options struct {
	Gateway, Listen, AdminListen, FilterListen string
	LoginURL                                   string

	Log      *slog.Logger
	EnvoyLog io.Writer
	Ready    func() // called once everything answers
}

// Run serves until ctx ends or a part fails, and leaves nothing behind.
func Run(ctx context.Context, options *Options) error {
	if err := preflight(options); err != nil {
		return err
	}
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	parts := &parts{options: options, keys: stack.NewKeys(), fail: fail}
	defer parts.stop()

	err := parts.start(running)
	if err == nil {
		options.Ready()
		<-running.Done()
		err = context.Cause(running)
	}
	if ctx.Err() != nil {
		return nil // an interrupt is how dev is meant to end, even while it starts
	}
	return err
}

// preflight names everything that is in the way, before anything starts.
func preflight(options *Options) error {
	var obstacles []error
	for _, program := range [][2]string{
		{"redis-server", `Redis 7.0 or later comes from "apt install redis-server" or "brew install redis"`},
		{"envoy", "Envoy 1.33 or later comes from https://www.envoyproxy.io/docs/envoy/latest/start/install"},
	} {
		if _, err := stack.Find(program[0]); err != nil {
			obstacles = append(obstacles, fmt.Errorf("%w\n  %s", err, program[1]))
		}
	}
	for _, port := range [][2]string{
		{"--gateway", options.Gateway}, {"--listen", options.Listen},
		{"--admin-listen", options.AdminListen}, {"--filter-listen", options.FilterListen},
	} {
		if err := stack.CheckFree(port[1]); err != nil {
			obstacles = append(obstacles, fmt.Errorf("%w; free it, or choose another with %s", err, port[0]))
		}
	}
	return errors.Join(obstacles...)
}

type parts struct {
	options *Options
	keys    stack.Keys
	fail    context.CancelCauseFunc
	stops   []func()
}

func (p *parts) stop() {
	for _, stop := range slices.Backward(p.stops) {
		stop()
	}
}

func (p *parts) start(ctx context.Context) error {
	wasm, err := module.Load(ctx)
	if err != nil {
		return err
	}
	if err := p.startService(ctx); err != nil {
		return err
	}
	upstream, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	p.serve(ctx, func(ctx context.Context) error { return ServeEcho(ctx, upstream) })
	if err := p.startEnvoy(ctx, wasm, upstream.Addr().String()); err != nil {
		return err
	}
	withdraw, err := publish(Contact{URL: "http://" + p.options.AdminListen, AdminKey: p.keys.Admin})
	if err == nil {
		p.stops = append(p.stops, withdraw)
	}
	return err
}

func (p *parts) startService(ctx context.Context) error {
	password := rand.Text()
	redis, err := stack.StartRedis(ctx, stack.RedisOptions{Password: password})
	if err != nil {
		return err
	}
	p.watch("Redis", redis.Process)

	service, err := controlplane.Start(ctx, &settings.Settings{
		Listen: p.options.Listen, AdminListen: p.options.AdminListen, FilterListen: p.options.FilterListen, LoginURL: p.options.LoginURL,
		Store:   store.Options{URL: redis.URL(), Password: password, Namespace: "auth:token:dev"},
		Lease:   settings.DefaultLease,
		Secrets: []string{p.keys.Secret}, AdminKeys: []string{p.keys.Admin}, FilterKeys: []string{p.keys.Filter},
	}, p.options.Log)
	if err == nil {
		p.serve(ctx, service.Run)
	}
	return err
}

func (p *parts) startEnvoy(ctx context.Context, wasm []byte, upstream string) error {
	dir, err := os.MkdirTemp("", "tokengate-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) // Envoy reads the module once, as it starts
	path := filepath.Join(dir, "tokengate.wasm")
	if err := os.WriteFile(path, wasm, 0o600); err != nil {
		return err
	}
	proxy, err := stack.StartEnvoy(ctx, stack.EnvoyOptions{
		FilterKey: p.keys.Filter,
		Log:       p.options.EnvoyLog,
		Config: envoy.Options{
			Listen: p.options.Gateway, Upstream: upstream, Control: []string{p.options.FilterListen}, Module: path,
			Edit: func(bootstrap map[string]any) { envoy.SetNode(bootstrap, "dev") },
		},
	})
	if err == nil {
		p.watch("Envoy", proxy.Process)
	}
	return err
}

// watch ends the run if a program exits by itself.
func (p *parts) watch(name string, process *stack.Process) {
	p.stops = append(p.stops, process.Stop)
	go func() {
		<-process.Done()
		p.fail(errors.Join(fmt.Errorf("%s stopped unexpectedly", name), process.Err()))
	}()
}

// serve runs a server until its turn to stop.
func (p *parts) serve(ctx context.Context, run func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	p.stops = append(p.stops, func() { cancel(); <-done })
	go func() {
		defer close(done)
		p.fail(run(ctx))
	}()
}
