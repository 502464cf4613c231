package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/tokengate/tokengate/bench/wrk"
	"github.com/tokengate/tokengate/internal/stack"
)

// connections is how many wrk opens, a flood aside.
const connections = 32

var client = &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: connections}}

// A gateway is an Envoy running one set-up, with one worker unless that says otherwise.
type gateway struct {
	*stack.Envoy
	*setup
	url string // of every request
}

// startGateway returns a gateway that has admitted a live token and refused a
// forged one: a filter that let everything through would win every race.
func (l *lab) startGateway(ctx context.Context, s *setup) (*gateway, error) {
	g, err := l.startColdGateway(ctx, s)
	if err != nil {
		return nil, err
	}
	return g, g.tryOut(ctx)
}

func (l *lab) startColdGateway(ctx context.Context, s *setup) (*gateway, error) {
	upstream, err := l.upstreamAddr(ctx)
	if err != nil {
		return nil, err
	}
	opts := s.envoy
	opts.Program, opts.Config.Upstream, opts.Config.Quiet = l.envoy, cmp.Or(opts.Config.Upstream, upstream), true
	proxy, err := stack.StartEnvoy(ctx, opts)
	if err != nil {
		return nil, err
	}
	l.onClose(proxy.Stop)

	return &gateway{Envoy: proxy, setup: s, url: proxy.URL() + l.path}, nil
}

func (g *gateway) tryOut(ctx context.Context) error {
	live, err := g.issue(ctx, 1)
	if err != nil {
		return err
	}
	if err := g.expect(ctx, live[0], http.StatusOK); err != nil {
		return fmt.Errorf("a live token: %w", err)
	}
	if g.forge != nil {
		forged, err := g.forge()
		if err != nil {
			return err
		}
		if err := g.expect(ctx, forged, http.StatusUnauthorized); err != nil {
			return fmt.Errorf("a forged token: %w", err)
		}
	}
	if g.prepare != nil {
		return g.prepare(ctx, g, live[0])
	}
	return nil
}

// expect sends one request, and fails unless it gets the given status.
func (g *gateway) expect(ctx context.Context, token string, status int) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, g.url, http.NoBody)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	if resp.StatusCode != status {
		return fmt.Errorf("got %d, not %d: %s", resp.StatusCode, status, body)
	}
	return nil
}

// warmUp sends each token, unmeasured, so that connections are open, heaps have
// grown and any cache holds them.
func (g *gateway) warmUp(ctx context.Context, tokens []string) error {
	for sent := 0; sent < len(tokens); {
		unsentFirst := slices.Concat(tokens[sent:], tokens[:sent])
		result, err := wrk.Run(ctx, g.url, wrk.Load{Connections: connections, Seconds: 1, Tokens: unsentFirst, Status: http.StatusOK})
		if err != nil {
			return fmt.Errorf("warm up: %w", err)
		}
		sent += result.Requests
	}
	return nil
}

// measure runs a load and records what it cost.
func (g *gateway) measure(ctx context.Context, load wrk.Load) (sample, error) {
	load.Cookie = g.cookie
	measure := func() (sample, error) {
		return g.measureRun(ctx, func() (wrk.Result, error) { return wrk.Run(ctx, g.url, load) })
	}
	if g.around != nil {
		return g.around(measure)
	}
	return measure()
}

func (g *gateway) measureRun(ctx context.Context, run func() (wrk.Result, error)) (sample, error) {
	before, err := g.usage(ctx)
	if err != nil {
		return sample{}, err
	}
	result, loadErr := run()
	after, err := g.usage(ctx)
	if err != nil {
		return sample{}, err
	}
	spent := after.since(before)
	if loadErr != nil {
		return sample{}, fmt.Errorf("%w; Envoy counted:\n%s", loadErr, spent.outcomes())
	}
	return sample{Result: result, usage: spent}, nil
}
