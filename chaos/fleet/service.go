package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tokengate/tokengate/internal/stack"
)

// Service is a replica of the control service, which keeps its addresses across restarts.
type Service struct {
	Name    string
	Options stack.ServiceOptions
	Process *stack.Process // nil while it is down

	fleet    *Fleet
	password string // its own, by which relays know its connections to Redis
}

func (f *Fleet) addService(ctx context.Context, number int) error {
	s := &Service{Name: fmt.Sprint("service-", number), fleet: f}
	access := f.Redis.Access
	s.password = access.Password + s.Name
	if err := f.Redis.addPassword(ctx, s.password); err != nil {
		return err
	}
	access.Password = s.password
	if access.SentinelPassword != "" {
		access.SentinelPassword = s.password
	}
	s.Options = stack.ServiceOptions{Binary: f.options.Build.Binary, RedisURL: access.URL, Keys: f.Keys, Args: access.Flags(), Env: access.Env()}
	f.Services = append(f.Services, s)
	return s.Start(ctx)
}

// Calls picks the replica's connections to Redis.
func (s *Service) Calls(greeting []byte) bool { return bytes.Contains(greeting, []byte(s.password)) }

// Start returns once the replica is ready.
func (s *Service) Start(ctx context.Context) error {
	started, err := stack.StartService(ctx, s.Options)
	if err == nil {
		s.Process, s.Options = started.Process, started.Options
	}
	return err
}

// Kill ends the replica as a crash would.
func (s *Service) Kill() error { return s.end((*stack.Process).Kill) }

// gracePeriod is Kubernetes's. A connection that has yet to send a request holds a replica for 5 s.
const gracePeriod = 30 * time.Second

// Stop ends it with SIGTERM, and fails unless it exits cleanly.
func (s *Service) Stop() error {
	process := s.Process
	return errors.Join(s.end(func(p *stack.Process) { p.StopWithin(gracePeriod) }), process.Err())
}

func (s *Service) end(how func(*stack.Process)) error {
	process := s.Process
	if process == nil {
		return nil
	}
	crash := crashed(s.Name, process)
	how(process)
	s.Process = nil
	return errors.Join(crash, s.fleet.keepLog(s.Name, process.Output()))
}

func crashed(name string, process *stack.Process) error {
	select {
	case <-process.Done():
		return fmt.Errorf("%s exited by itself: %w", name, process.Err())
	default:
		return nil
	}
}
