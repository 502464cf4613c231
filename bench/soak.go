package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const soakCommand = "soak"

// A soak sends the same churning traffic to several Envoys of one service, for a long time.
type soak struct {
	duration time.Duration // at least
	requests int           // to each Envoy, at least
	programs []string

	service *tokengate
	churn   *churn
	drivers []*driver
	record  soakRecord
}

func runSoak(ctx context.Context, args []string) error {
	s, l := &soak{}, &lab{}
	flags := flag.NewFlagSet(soakCommand, flag.ContinueOnError)
	flags.DurationVar(&s.duration, "duration", 30*time.Minute, "the least time to run; memory takes some minutes to level")
	flags.IntVar(&s.requests, "requests", 20_000_000, "the least that each Envoy must answer")
	programs := flags.String("envoys", "envoy-1.36,envoy-1.40", "the Envoy programs")
	build := flags.String("build", "../build", "the folder with tokengate and tokengate.wasm")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if s.duration <= 0 || s.requests <= 0 {
		return errors.New("-duration and -requests must be above zero")
	}
	s.programs = strings.Split(*programs, ",")

	runtime.GOMAXPROCS(1) // more threads would spend the cores on waking each other
	defer l.close()
	if err := l.copyBuild(*build); err != nil {
		return fmt.Errorf("copy the build: %w", err)
	}
	if err := s.start(ctx, l); err != nil {
		return err
	}
	err := s.run(ctx)
	targets := s.record.judge(s.duration, s.requests)
	fmt.Println(s.record.section())
	fmt.Print(verdicts(targets))
	return errors.Join(err, missed(targets))
}

// copyBuild gives the lab its own copy, which a rebuild cannot disturb.
func (l *lab) copyBuild(from string) error {
	dir, err := os.MkdirTemp("", "tokengate-soak-")
	if err != nil {
		return err
	}
	l.onClose(func() { _ = os.RemoveAll(dir) })
	l.build = filepath.Join(dir, "build")
	return os.CopyFS(l.build, os.DirFS(from))
}

func (s *soak) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	ctx, finish := context.WithCancel(ctx)
	rounds := make(chan round)
	group.Go(func() error { return s.churn.supply(ctx, rounds) })
	group.Go(func() error {
		defer finish()
		return s.play(ctx, rounds)
	})
	return group.Wait()
}

// play keeps to a timetable a little ahead of what is needed, so after a slow
// spell the rounds follow each other at once until they have caught up.
func (s *soak) play(ctx context.Context, rounds <-chan round) error {
	const headroom = 1.05
	period := min(time.Second, time.Duration(float64(s.duration)*roundSize/float64(s.requests)/headroom))
	start, progress := time.Now(), time.Tick(time.Minute)
	for due := start; s.record.elapsed < s.duration || s.drivers[0].requests() < s.requests; due = due.Add(period) {
		time.Sleep(time.Until(due))
		var group errgroup.Group
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case r := <-rounds:
			for _, d := range s.drivers {
				group.Go(func() error { return d.play(ctx, r) })
			}
		}
		err := errors.Join(group.Wait(), s.observe(ctx, time.Since(start)))
		if err != nil {
			return err
		}
		select {
		case <-progress:
			log.Print(s.record.progress())
		default:
		}
	}
	return nil
}
