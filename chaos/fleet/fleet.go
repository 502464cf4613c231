// Package fleet runs two proxies, two service replicas and Redis on loopback, with a
// relay on every link between them.
package fleet

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/tokengate/tokengate/chaos/relay"
	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

// Build is the paths of the programs under test.
type Build struct{ Binary, Module string }

// Options configures Start.
type Options struct {
	Build    Build
	Mode     redisgroup.Mode
	Redis    string // the program
	Upstream http.HandlerFunc
	Dir      string // for its files and logs
}

// Fleet is the running processes. Only one goroutine may start and stop them.
type Fleet struct {
	Proxies  []*Proxy
	Services []*Service
	Redis    *Redis
	Keys     stack.Keys

	options  Options
	upstream *httptest.Server
	relays   []*relay.Relay
	stop     context.CancelFunc
}

// Start starts a fleet. Stop must follow, even if it fails.
func Start(ctx context.Context, options Options) (f *Fleet, err error) {
	f = &Fleet{Keys: stack.NewKeys(), options: options, upstream: httptest.NewServer(options.Upstream)}
	ctx, f.stop = context.WithCancel(ctx)
	if err := f.startRedis(ctx); err != nil {
		return f, err
	}
	for i := range 2 {
		if err := f.addService(ctx, i); err != nil {
			return f, err
		}
	}
	var starts errgroup.Group
	for _, program := range []string{"envoy-1.36", "envoy-1.40"} {
		p, err := f.addProxy(ctx, program)
		if err != nil {
			return f, errors.Join(err, starts.Wait())
		}
		starts.Go(func() error { return p.Start(ctx) })
	}
	return f, starts.Wait()
}

func (f *Fleet) relayTo(ctx context.Context, target string) (*relay.Relay, error) {
	r, err := relay.Start(ctx, target)
	if err == nil {
		f.relays = append(f.relays, r)
	}
	return r, err
}

// HealLinks ends all harm to the relays.
func (f *Fleet) HealLinks() {
	for _, r := range f.relays {
		r.Heal()
	}
}

// Stop kills every process, and leaves their logs.
func (f *Fleet) Stop() (err error) {
	f.HealLinks()
	for _, p := range f.Proxies {
		err = errors.Join(err, p.Kill())
	}
	for _, s := range f.Services {
		err = errors.Join(err, s.Kill())
	}
	if f.Redis != nil {
		err = errors.Join(err, f.Redis.stop())
	}
	f.stop()
	f.upstream.Close()
	return err
}

// keepLog adds to the log of a process that has ended.
func (f *Fleet) keepLog(name, output string) error {
	file, err := os.OpenFile(filepath.Join(f.options.Dir, name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(output)
	return errors.Join(err, file.Close())
}
