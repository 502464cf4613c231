package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tokengate/tokengate/chaos/control"
	"github.com/tokengate/tokengate/chaos/history"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

// controlFaults is the most that a control may take to be caught.
const controlFaults = 12

func (s *settings) newRun(name string, mode redisgroup.Mode) (*run, error) {
	r := &run{
		Build: s.build, Mode: mode, Redis: s.redis, Dir: filepath.Join(s.dir, name),
		seed: s.seed, rate: s.rate, verbose: s.verbose,
	}
	return r, os.Mkdir(r.Dir, 0o700)
}

// runTopologies requires clean histories, enough load and quick recoveries.
func (s *settings) runTopologies(ctx context.Context) (err error) {
	var (
		costs      []cost
		load       history.Load
		violations int
	)
	for _, name := range s.topologies {
		r, failure := s.runTopology(ctx, redisgroup.Mode(name))
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
		costs, violations = append(costs, r.costs...), violations+len(r.violations)
		load.Add(r.load)
	}
	if len(s.topologies) == 0 {
		return nil
	}
	slowest := shortRecovery
	if s.long {
		slowest = longRecovery
	}
	fmt.Printf("\n%s%10d violations\n\n", &load, violations)
	return errors.Join(err, tabulate(os.Stdout, costs), judge(costs, slowest))
}

func (s *settings) runTopology(ctx context.Context, mode redisgroup.Mode) (*run, error) {
	r, err := s.newRun(string(mode), mode)
	if err != nil {
		return r, err
	}
	kinds := s.kindsFor(mode)
	if len(kinds) == 0 {
		return r, errors.New("none of those faults can happen to it")
	}
	least := s.least(kinds)
	// A slow machine gets more faults in which to make its requests, up to a point.
	r.faults = rounds(kinds, s.seed, func() bool {
		return r.load.Faults >= least.Faults && r.load.AtLeast(least) == nil || r.load.Faults >= 3*least.Faults
	})
	if err = r.do(ctx); len(r.violations) > 0 {
		return r, errors.Join(fmt.Errorf("%d violations, such as %s", len(r.violations), r.violations[0]), err)
	} else if err != nil {
		return r, err
	}
	return r, r.load.AtLeast(least)
}

// runControl requires the violation that the sabotage should lead to.
func (s *settings) runControl(ctx context.Context, c control.Control) error {
	fmt.Println("\ncontrol", c.Name)
	r, err := s.newRun(c.Name, c.Mode)
	if err != nil {
		return err
	}
	kinds, err := kindsNamed(c.Fault)
	if err != nil {
		return err
	}
	if r.Build, err = c.Build(ctx, s.build, r.Dir); err != nil {
		return err
	}
	r.faults = rounds(kinds, s.seed, func() bool { return r.load.Faults == controlFaults })
	err = r.do(ctx)
	for _, v := range r.violations {
		if slices.Contains(c.Breaks, v.Rule) {
			fmt.Println("caught:", v)
			return nil
		}
	}
	return errors.Join(fmt.Errorf("the control %s was not caught", c.Name), err)
}
