package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/tokengate/tokengate/internal/stack"
)

const timedStarts = 3

// timeStarts measures how long each program takes to be of use.
func (l *lab) timeStarts(ctx context.Context, ours *tokengate) (section, error) {
	live, err := ours.logIn(ctx)
	if err != nil {
		return section{}, err
	}
	admit := func(s *setup) func(*lab) error {
		return func(l *lab) error {
			g, err := l.startColdGateway(ctx, s)
			if err != nil {
				return err
			}
			return g.expect(ctx, live, http.StatusOK)
		}
	}
	rows := table{{"Program", "Median", "Slowest"}}
	for _, program := range []struct {
		name  string
		start func(*lab) error
	}{
		{"`tokengate serve`, until it is ready", func(l *lab) error {
			same := ours.service.Options
			_, err := l.startService(ctx, stack.ServiceOptions{RedisURL: same.RedisURL, Keys: same.Keys, Args: same.Args})
			return err
		}},
		{"Envoy alone, until its first 200", admit(noCheck())},
		{"Envoy with the filter, until its first 200", admit(ours.setup)},
		{"`tokengate dev`, until its gateway has judged a token", func(l *lab) error { return l.startDev(ctx) }},
	} {
		var took latencies
		for range timedStarts {
			own, began := &lab{settings: l.settings, upstream: l.upstream}, time.Now()
			err := program.start(own)
			took = append(took, time.Since(began))
			if own.close(); err != nil {
				return section{}, fmt.Errorf("%s: %w", program.name, err)
			}
		}
		rows = append(rows, took.row(program.name))
	}
	return section{title: "Start-up", table: rows, note: fmt.Sprintf("%d starts of each. Readiness is polled every 10 ms.", timedStarts)}, nil
}

// startDev gives dev a cache folder of its own, where it cannot replace the contact of a developer's.
func (l *lab) startDev(ctx context.Context) error {
	cache, err := l.tempDir()
	if err != nil {
		return err
	}
	for name, program := range map[string]string{"envoy": l.envoy, "redis-server": redisProgram} {
		path, err := stack.Find(program)
		if err == nil {
			err = os.Symlink(path, filepath.Join(cache, name))
		}
		if err != nil {
			return err
		}
	}
	args := []string{"dev"}
	var addr string
	for _, flag := range []string{"--listen", "--admin-listen", "--filter-listen", "--gateway"} {
		if addr, err = stack.FreeAddr(); err != nil {
			return err
		}
		args = append(args, flag, addr)
	}
	g := &gateway{url: "http://" + addr}
	dev, err := stack.Start(ctx, stack.Command{
		Program: filepath.Join(l.build, "tokengate"),
		Args:    args,
		Env:     []string{"TOKENGATE_CACHE=" + cache, "PATH=" + cache + ":" + os.Getenv("PATH")},
		// A well-formed token gets 503 unless the filter, the service and Redis all work.
		Ready: func(ctx context.Context) error {
			return g.expect(ctx, forgeTokenFor(accessTTL), http.StatusUnauthorized)
		},
	})
	if err == nil {
		l.onClose(dev.Stop)
	}
	return err
}
