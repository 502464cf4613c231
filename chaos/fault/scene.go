package fault

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tokengate/tokengate/chaos/fleet"
	"github.com/tokengate/tokengate/chaos/traffic"
)

const (
	pollPause = 40 * time.Millisecond
	patience  = time.Minute
)

// Scene is what faults act on.
type Scene struct {
	*fleet.Fleet
	Traffic *traffic.Traffic
	Random  *rand.Rand
	Note    func(event string) // adds to the timeline

	ctx      context.Context
	result   Result
	normalAt time.Duration
}

// Result is what one fault cost.
type Result struct {
	// Recovery is from the end of the fault to normal service. A failover ends once a
	// Sentinel or Cluster node names the new primary, and a restart once the program listens.
	Recovery time.Duration
	// Own is the time that Redis took over that failover, or Envoy over that restart.
	Own    time.Duration
	Failed int // requests through the proxies
}

// Inject returns once the fleet is whole and service is normal.
func (s *Scene) Inject(ctx context.Context, kind Kind) (Result, error) {
	s.ctx, s.result = ctx, Result{}
	s.Note(kind.Name)
	if err := kind.inject(s); err != nil {
		return s.result, err
	}
	if err := s.Redis.AwaitHealthy(ctx); err != nil {
		return s.result, err
	}
	// Redis may have had nodes to take back, or a failover of its own to finish.
	if s.Traffic.FailedSince(s.normalAt) {
		if err := s.ended("Redis is whole, after further failures"); err != nil {
			return s.result, err
		}
	}
	s.result.Failed = s.Traffic.RetryFailures()
	return s.result, nil
}

// ended times the recovery from now.
func (s *Scene) ended(event string) (err error) {
	s.Note(event)
	end := s.Traffic.Now()
	if s.normalAt, err = s.Traffic.AwaitNormal(); err != nil {
		return err
	}
	s.result.Recovery = max(s.result.Recovery, s.normalAt-end)
	s.notef("normal after %s", (s.normalAt - end).Round(time.Millisecond))
	return nil
}

func (s *Scene) notef(format string, values ...any) { s.Note(fmt.Sprintf(format, values...)) }

// hold lets a fault last for some leases, and at times for longer than a call's timeout.
func (s *Scene) hold() { time.Sleep(time.Duration(600+s.Random.IntN(1000)) * time.Millisecond) }

func (s *Scene) await(what string, happened func() bool) error {
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(pollPause) {
		if s.ctx.Err() != nil || time.Now().After(deadline) {
			return fmt.Errorf("gave up waiting for %s", what)
		}
	}
	return nil
}

func oneOf[T any](s *Scene, all []T) T { return all[s.Random.IntN(len(all))] }

// oneOrAll is one in two cases of three.
func oneOrAll[T any](s *Scene, all []T) []T {
	if s.Random.IntN(3) == 0 {
		return all
	}
	return []T{oneOf(s, all)}
}

// each goes on past errors, so that whatever was harmed is healed.
func each[T any](all []T, do func(T) error) (err error) {
	for _, one := range all {
		err = errors.Join(err, do(one))
	}
	return err
}
