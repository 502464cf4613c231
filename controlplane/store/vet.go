package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// formatVersion is the layout that this release writes. It reads the earlier ones as they are.
const formatVersion = 2

// vet refuses a Redis that cannot hold sessions safely.
func (s *Store) vet(ctx context.Context) error {
	l, err := s.known(ctx)
	if err != nil {
		return err
	}
	for _, addr := range l.primaries() {
		if err := s.vetNode(ctx, s.node(addr)); err != nil {
			return err
		}
	}
	// A second survey counts the replicas of the primaries that the first has found.
	_, _ = s.surveys.Do(ctx) // if it fails, so will the next call

	stored, err := s.run(ctx, claimFormat, scriptCall{[]string{s.keys.format()}, []any{formatVersion}}).Int()
	if redis.HasErrorPrefix(err, "unknown command") { // a Sentinel's user may have no INFO to tell by
		return fmt.Errorf("it runs no scripts; if it is a Sentinel, set --redis-mode sentinel: %w", err)
	}
	return s.judgeFormat(stored, err)
}

// ErrNewerFormat means that a later release has taken the data over.
var ErrNewerFormat = errors.New("upgrade tokengate")

// VetFormat returns ErrNewerFormat once that has happened.
func (s *Store) VetFormat(ctx context.Context) error {
	pipe := commands()
	stored := pipe.Get(ctx, s.keys.format())
	if err := s.read(ctx, pipe); err != nil || stored.Val() == "" {
		return err
	}
	return s.judgeFormat(stored.Int())
}

func (s *Store) judgeFormat(stored int, err error) error {
	switch {
	case err != nil:
		return fmt.Errorf("read the format version: %w", err)
	case stored > formatVersion:
		return fmt.Errorf("namespace %s holds format %d, and this release reads format %d: %w", s.keys, stored, formatVersion, ErrNewerFormat)
	}
	return nil
}

func (s *Store) vetNode(ctx context.Context, n *node) error {
	// INFO works where managed services block CONFIG.
	info := n.InfoMap(ctx)
	if isForbidden(info.Err()) {
		s.log.Warn("Redis refuses INFO, which hides its restarts, its replicas and its eviction policy; "+
			"allow it, or set --redis-acks and make sure that maxmemory-policy is noeviction", "error", info.Err())
		return nil
	} else if info.Err() != nil {
		return info.Err()
	}

	version := info.Item("Server", "redis_version")
	major, _, _ := strings.Cut(version, ".")
	if number, err := strconv.Atoi(major); err == nil && number < 7 {
		return fmt.Errorf("it is version %s, and 7.0 or later is needed", version)
	}
	if info.Val()["Sentinel"] != nil {
		return errors.New("it is a Sentinel: set --redis-mode sentinel")
	}
	if s.mode == Single && info.Item("Cluster", "cluster_enabled") == "1" && clusterItem(n.ClusterInfo(ctx), "cluster_size") != "1" {
		return errors.New("it is part of a Cluster: set --redis-mode cluster")
	}
	switch policy := info.Item("Memory", "maxmemory_policy"); policy {
	case "noeviction":
	case "":
		s.log.Warn("Redis does not reveal its eviction policy; make sure that maxmemory-policy is noeviction")
	default:
		return fmt.Errorf(`its maxmemory-policy is %s, which would evict live sessions: set "maxmemory-policy noeviction"`, policy)
	}
	return nil
}
