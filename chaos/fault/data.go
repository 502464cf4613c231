package fault

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tokengate/tokengate/chaos/history"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

type changeLog struct {
	node *redisgroup.Node
	key  string
}

// logs returns every shard's, in a fixed order. The service makes any that are missing.
func (s *Scene) logs() (logs []changeLog, err error) {
	err = s.await("every change log", func() bool {
		logs = nil
		primaries, _ := s.Redis.Primaries(s.ctx) // none on an error
		for _, node := range primaries {
			for _, key := range node.Client.Keys(s.ctx, "*:log:*").Val() {
				logs = append(logs, changeLog{node, key})
			}
		}
		slices.SortFunc(logs, func(a, b changeLog) int { return strings.Compare(a.key, b.key) })
		return len(logs) == store.Shards
	})
	return logs, err
}

// repeat gives a fault that takes no time some chances to fall between a write and its sync.
func (s *Scene) repeat(strike func() error) error {
	for range 8 {
		time.Sleep(time.Duration(s.Random.IntN(150)) * time.Millisecond)
		if err := strike(); err != nil {
			return err
		}
	}
	return s.ended("done")
}

func onLogs(command string, args ...any) func(*Scene) error {
	return func(s *Scene) error {
		logs, err := s.logs()
		if err != nil {
			return err
		}
		return s.repeat(func() error {
			return each(logs, func(log changeLog) error {
				return log.node.Client.Do(s.ctx, append([]any{command, log.key}, args...)...).Err()
			})
		})
	}
}

func flushScripts(s *Scene) error {
	return s.repeat(func() error {
		return each(s.Redis.Nodes, func(node *redisgroup.Node) error { return node.Client.ScriptFlush(s.ctx).Err() })
	})
}

func fillRedis(s *Scene) error {
	limit := func(bytes string) error {
		return each(s.Redis.Nodes, func(node *redisgroup.Node) error { return node.Client.ConfigSet(s.ctx, "maxmemory", bytes).Err() })
	}
	err := limit("1")
	s.hold()
	return errors.Join(err, limit("0"), s.ended("made room"))
}

// migrateSlot stops for a while with some of a shard's keys on each node.
func migrateSlot(s *Scene) error {
	slot, err := s.someSlot()
	if err != nil {
		return err
	}
	migration, err := s.Redis.BeginMigration(s.ctx, slot)
	if err != nil {
		return err
	}
	s.notef("slot %d, from %s to %s", slot, migration.From.Name, migration.To.Name)
	keys, err := migration.From.Client.ClusterGetKeysInSlot(s.ctx, slot, 10_000).Result()
	s.Random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	err = errors.Join(err, each(keys[:len(keys)/2], func(key string) error { return migration.Move(s.ctx, key) }))
	s.hold()
	return errors.Join(err, migration.Finish(s.ctx), s.ended("moved"))
}

func olderSnapshot(s *Scene) error {
	node := s.Redis.Nodes[0]
	rollback := history.Rollback{Snapshot: s.Traffic.Now()}
	if err := node.Client.Save(s.ctx).Err(); err != nil {
		return err
	}
	if s.Random.IntN(3) == 0 {
		s.Note("revoking everything")
		s.Traffic.RevokeAll()
	}
	s.hold()

	s.Note("going back")
	rollback.Crash.Start = s.Traffic.Now()
	node.Kill()
	// Whatever begins later can only reach the Redis that has gone back.
	rollback.Crash.End = s.Traffic.Now()
	s.Traffic.NoteRollback(rollback)
	// With no append-only folder, Redis loads this file, which may be a snapshot.
	err := errors.Join(
		os.RemoveAll(filepath.Join(node.Dir, "appendonlydir")),
		os.Rename(filepath.Join(node.Dir, "dump.rdb"), filepath.Join(node.Dir, "appendonly.aof")),
		s.Redis.Restart(s.ctx, node))
	return errors.Join(err, s.ended("restarted"))
}
