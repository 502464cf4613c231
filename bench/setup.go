package main

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
)

// A setup is one way of checking tokens. Each uses the Envoy configuration that
// ships, with its own filter in tokengate's place.
type setup struct {
	name    string
	envoy   stack.EnvoyOptions // only what is particular to it
	backend []int              // the process ids of its service and Redis, if it has them

	cookie string // if set, measured tokens are sent in the cookie of this name

	issue func(ctx context.Context, n int) ([]string, error) // live tokens, each of a new user
	forge func() (string, error)                             // well-formed but never issued; nil if nothing is checked

	// prepare, if set, brings a new gateway to its steady state.
	prepare func(ctx context.Context, g *gateway, liveToken string) error

	// around, if set, brings about the conditions of each measured load.
	around func(measure turn) (sample, error)

	// Envoy's counters that show which path requests took.
	hitCounter     string   // answered from a cache, if it has one
	lookupCounters []string // each counts the tokens that went to the backend

	// confirmLimit, if set, fails a turn in which the rate limit did other work than was meant.
	confirmLimit func(sample) error
}

func noCheck() *setup {
	return &setup{
		name:  "No check",
		envoy: stack.EnvoyOptions{Config: envoy.Options{Edit: replaceFilter()}},
		issue: func(ctx context.Context, n int) ([]string, error) {
			return collect(ctx, n, func() (string, error) { return opaqueToken(), nil })
		},
	}
}

// object is a part of Envoy's configuration.
type object = map[string]any

// replaceFilter returns an edit that puts filters where tokengate was.
func replaceFilter(filters ...any) func(bootstrap object) {
	return func(bootstrap object) {
		manager := envoy.ConnectionManager(bootstrap)
		manager["http_filters"] = append(filters, manager["http_filters"].([]any)[1:]...)
	}
}

// collect returns n tokens from concurrent calls of next.
func collect(ctx context.Context, n int, next func() (string, error)) ([]string, error) {
	const workers = 32
	tokens := make([]string, n)
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		group.Go(func() (err error) {
			for i := worker; i < n && ctx.Err() == nil; i += workers {
				if tokens[i], err = next(); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return tokens, group.Wait()
}
