package fault

import (
	"errors"

	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

type picker func(*Scene) (*redisgroup.Node, error)

// someSlot returns one that holds a shard.
func (s *Scene) someSlot() (int, error) {
	logs, err := s.logs()
	if err != nil || s.Redis.Mode() != redisgroup.Cluster {
		return 0, err
	}
	log := oneOf(s, logs)
	slot, err := log.node.Client.ClusterKeySlot(s.ctx, log.key).Result()
	return int(slot), err
}

func somePrimary(s *Scene) (*redisgroup.Node, error) {
	primary, _, err := s.somePrimary()
	return primary, err
}

func (s *Scene) somePrimary() (primary *redisgroup.Node, slot int, err error) {
	if slot, err = s.someSlot(); err == nil {
		primary, err = s.Redis.Primary(s.ctx, slot)
	}
	return primary, slot, err
}

func someReplica(s *Scene) (*redisgroup.Node, error) {
	primary, err := somePrimary(s)
	if err != nil {
		return nil, err
	}
	return s.replicaOf(primary)
}

func (s *Scene) replicaOf(primary *redisgroup.Node) (*redisgroup.Node, error) {
	replicas, err := s.Redis.Replicas(s.ctx, primary)
	if len(replicas) == 0 {
		return nil, errors.Join(errors.New(primary.Name+" has no replica"), err)
	}
	return oneOf(s, replicas), nil
}

func someSentinel(s *Scene) (*redisgroup.Node, error) { return oneOf(s, s.Redis.Sentinels), nil }

func killNode(pick picker) func(*Scene) error {
	return func(s *Scene) error {
		victim, err := pick(s)
		if err != nil {
			return err
		}
		s.notef("killing %s", victim.Name)
		victim.Kill()
		s.hold()
		return errors.Join(s.Redis.Restart(s.ctx, victim), s.ended("restarted"))
	}
}

func freezeNode(pick picker) func(*Scene) error {
	return func(s *Scene) error {
		victim, err := pick(s)
		if err != nil {
			return err
		}
		s.notef("freezing %s", victim.Name)
		err = victim.Freeze()
		s.hold()
		return errors.Join(err, victim.Thaw(), s.ended("thawed"))
	}
}
