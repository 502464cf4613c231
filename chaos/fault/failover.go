package fault

import (
	"errors"
	"time"

	"github.com/tokengate/tokengate/chaos/relay"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

type step func(old *redisgroup.Node) error

// failover harms a primary until Redis has replaced it, and then brings it back as a replica.
func (s *Scene) failover(harm, afterwards step) error {
	old, slot, err := s.somePrimary()
	if err != nil {
		return err
	}
	s.notef("the primary is %s", old.Name)
	start := time.Now()
	if err := harm(old); err != nil {
		return err
	}
	if err := s.await("a failover", func() bool {
		primary, err := s.Redis.Primary(s.ctx, slot)
		return err == nil && primary != old
	}); err != nil {
		return err
	}
	s.result.Own = time.Since(start)
	if err := afterwards(old); err != nil {
		return err
	}
	s.Note("taking the old primary back")
	return s.Redis.Demote(s.ctx, old)
}

// replaced requires normal service while the old primary is still in harm's way.
func (s *Scene) replaced(heal step) step {
	return func(old *redisgroup.Node) error { return errors.Join(s.ended("failed over"), heal(old)) }
}

func killPrimary(s *Scene) error {
	return s.failover(func(old *redisgroup.Node) error {
		old.Kill()
		return nil
	}, s.replaced(func(old *redisgroup.Node) error { return s.Redis.Restart(s.ctx, old) }))
}

func freezePrimary(s *Scene) error {
	return s.failover((*redisgroup.Node).Freeze, s.replaced((*redisgroup.Node).Thaw))
}

func manualFailover(s *Scene) error {
	return s.failover(func(old *redisgroup.Node) error {
		if s.Redis.Mode() == redisgroup.Sentinel {
			return oneOf(s, s.Redis.Sentinels).Client.Do(s.ctx, "SENTINEL", "FAILOVER", redisgroup.MasterName).Err()
		}
		heir, err := s.replicaOf(old)
		if err != nil {
			return err
		}
		return heir.Client.ClusterFailover(s.ctx).Err()
	}, func(*redisgroup.Node) error { return s.ended("failed over") })
}

// isolate cuts a primary off from the rest of Redis.
func (s *Scene) isolate(primary *redisgroup.Node) error {
	s.Redis.Links[primary].Harm(s.Redis.Peers, cut)
	return s.Redis.HarmBus(s.ctx, primary, cut)
}

// deposePrimary leaves it answering both service replicas.
func deposePrimary(s *Scene) error {
	return s.failover(s.isolate, s.replaced(func(*redisgroup.Node) error {
		s.HealLinks()
		return nil
	}))
}

// splitBrain leaves one service replica with only the old primary, and the other with only the rest.
func splitBrain(s *Scene) error {
	stranded := oneOf(s, s.Services)
	return s.failover(func(old *redisgroup.Node) error {
		s.notef("stranding %s with it", stranded.Name)
		err := s.isolate(old)
		for node, link := range s.Redis.Links {
			var across relay.Callers = stranded.Calls
			if node == old {
				across = func(greeting []byte) bool { return !stranded.Calls(greeting) }
			}
			link.Harm(across, cut)
		}
		return err
	}, func(*redisgroup.Node) error {
		s.Note("failed over")
		s.hold()
		s.HealLinks()
		return s.ended("healed")
	})
}
