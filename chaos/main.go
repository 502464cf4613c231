// Command chaos drives real proxies, replicas and Redis through faults, and checks every
// call against the promises. Run it at the repository's root, after `make build`.
package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/pflag"

	"github.com/tokengate/tokengate/chaos/control"
	"github.com/tokengate/tokengate/chaos/fault"
	"github.com/tokengate/tokengate/chaos/fleet"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

type settings struct {
	long, verbose bool
	seed          uint64
	count, rate   int
	redis         string
	build         fleet.Build
	topologies    []string
	controls      []string
	kinds         []fault.Kind
	dir           string
}

func main() {
	logging.Disable() // go-redis would report each refused connection
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	s, err := parseFlags()
	if err == nil {
		err = s.runAll(ctx)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func parseFlags() (s *settings, err error) {
	s = new(settings)
	var controls []string
	for _, c := range control.All {
		controls = append(controls, c.Name)
	}
	pflag.BoolVar(&s.long, "long", false, "inject 200 faults under 1,000,000 requests, and require recovery in 2 s")
	pflag.Uint64Var(&s.seed, "seed", uint64(rand.Uint32()), "fixes the order of the faults, their victims and their lengths")
	pflag.StringSliceVar(&s.topologies, "topologies", []string{"single", "sentinel", "cluster"}, "of Redis; may be empty")
	pflag.StringSliceVar(&s.controls, "controls", controls, "sabotaged builds that must be caught; may be empty")
	kinds := pflag.StringSlice("faults", nil, "the kinds to inject, as the report names them (default all)")
	pflag.IntVar(&s.count, "count", 0, "faults for each topology (default one of each kind, or 67 with --long)")
	pflag.IntVar(&s.rate, "rate", 1200, "requests a second, beside those that follow each write")
	pflag.StringVar(&s.redis, "redis", "redis-server", "the Redis program")
	pflag.BoolVar(&s.verbose, "verbose", false, "print the timeline, and keep the logs of a run that passes")
	build := pflag.String("build", "build", "the folder of the binary and the module")
	pflag.Parse()

	if *build, err = filepath.Abs(*build); err != nil {
		return nil, err
	}
	s.build = fleet.Build{Binary: filepath.Join(*build, "tokengate"), Module: filepath.Join(*build, "tokengate.wasm")}
	s.kinds, err = kindsNamed(*kinds...)
	for _, name := range s.topologies {
		if !slices.Contains(topologies, redisgroup.Mode(name)) {
			err = errors.Join(err, fmt.Errorf("no topology is named %q", name))
		}
	}
	for _, name := range s.controls {
		if !slices.Contains(controls, name) {
			err = errors.Join(err, fmt.Errorf("no control is named %q", name))
		}
	}
	if s.rate < 1 || pflag.NArg() > 0 {
		err = errors.Join(err, errors.New("--rate must be positive, and only flags may be given"))
	}
	return s, err
}

func (s *settings) runAll(ctx context.Context) (err error) {
	if s.dir, err = os.MkdirTemp("", "tokengate-chaos-"); err != nil {
		return err
	}
	fmt.Println("seed", s.seed)
	err = s.runTopologies(ctx)
	for _, c := range control.All {
		if slices.Contains(s.controls, c.Name) && ctx.Err() == nil {
			err = errors.Join(err, s.runControl(ctx, c))
		}
	}
	if err = errors.Join(err, ctx.Err()); err != nil {
		return fmt.Errorf("%w\nThe histories and logs are in %s. Replay with --seed %d", err, s.dir, s.seed)
	}
	if s.verbose {
		fmt.Println("The logs are in", s.dir)
		return nil
	}
	return os.RemoveAll(s.dir)
}
