package fault

import (
	"errors"
	"syscall"
	"time"

	"github.com/tokengate/tokengate/chaos/fleet"
	"github.com/tokengate/tokengate/internal/stack"
)

func killService(s *Scene) error {
	victims := oneOrAll(s, s.Services)
	s.notef("killing %d of the service's replicas", len(victims))
	if err := each(victims, (*fleet.Service).Kill); err != nil {
		return err
	}
	s.hold()
	if err := each(victims, func(v *fleet.Service) error { return v.Start(s.ctx) }); err != nil {
		return err
	}
	return s.ended("restarted")
}

func freezeService(s *Scene) error {
	victim := oneOf(s, s.Services)
	return s.freeze(victim.Name, victim.Process)
}

func freezeProxy(s *Scene) error {
	victim := oneOf(s, s.Proxies)
	return s.freeze(victim.Name, victim.Envoy.Process)
}

func (s *Scene) freeze(name string, process *stack.Process) error {
	s.notef("freezing %s", name)
	err := process.Signal(syscall.SIGSTOP)
	s.hold()
	return errors.Join(err, process.Signal(syscall.SIGCONT), s.ended("thawed"))
}

// rollingRestart stops each replica as soon as the last is ready.
func rollingRestart(s *Scene) error {
	for _, service := range s.Services {
		s.notef("stopping %s", service.Name)
		if err := errors.Join(service.Stop(), service.Start(s.ctx)); err != nil {
			return err
		}
	}
	return s.ended("restarted")
}

func killProxy(s *Scene) error {
	victim := oneOf(s, s.Proxies)
	s.notef("killing %s", victim.Name)
	start := time.Now()
	if err := errors.Join(victim.Kill(), victim.Start(s.ctx)); err != nil {
		return err
	}
	s.result.Own = time.Since(start)
	return s.ended("listening")
}

func reloadProxies(s *Scene) error {
	return errors.Join(each(s.Proxies, func(p *fleet.Proxy) error {
		before, err := p.Reloads(s.ctx)
		return errors.Join(err, p.Reload(), s.await("a reload", func() bool {
			now, _ := p.Reloads(s.ctx) // 0 on an error
			return now > before
		}))
	}), s.ended("reloaded"))
}
