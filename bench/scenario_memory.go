package main

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

const (
	memoryTarget = 0.5
	namespace    = "auth:token:prod:"

	// The room set aside for a refresh token: one more field in its subject's Hash.
	refreshFieldSize = 9
	refreshValueSize = 64
)

// footprint is tokengate's use of Redis's memory, in bytes.
type footprint struct {
	changeLog   float64
	sessions    float64 // everything but the change log
	withRefresh float64 // the same, with room for refresh tokens
}

// memory measures how much Redis grows with each login.
func memory(ctx context.Context, l *lab) (section, error) {
	plain, err := plainFootprint(ctx, l)
	if err != nil {
		return section{}, fmt.Errorf("the plain layout: %w", err)
	}
	ours, err := tokengateFootprint(ctx, l)
	if err != nil {
		return section{}, err
	}

	perLogin := func(bytes float64) string { return count(bytes / float64(l.logins)) }
	ratio := func(bytes float64) string { return fmt.Sprintf("%.2f", bytes/plain) }
	row := func(layout string, bytes float64) []string { return []string{layout, perLogin(bytes), ratio(bytes)} }
	judge := func(what string, bytes float64) target {
		return target{
			goal:     fmt.Sprintf("%s: at most %.1fx that of the plain layout", what, memoryTarget),
			measured: ratio(bytes) + "x",
			met:      bytes/plain <= memoryTarget,
		}
	}
	return section{
		title: "Redis memory",
		table: table{
			{"Layout", "Bytes per login", "Ratio"},
			row("Plain: a JSON String, a refresh Hash and a Set per user", plain),
			row("tokengate", ours.sessions),
			row("tokengate, with room for refresh tokens", ours.withRefresh),
		},
		note: fmt.Sprintf("Growth of `used_memory` on a fresh server over %s logins, one for each user. "+
			"tokengate's change log is left out; it held a further %s bytes per login. "+
			"Room for a refresh token is one more field, of %d + %d bytes, in each subject's Hash.",
			count(l.logins), perLogin(ours.changeLog), refreshFieldSize, refreshValueSize),
		targets: []target{
			judge("Memory per login", ours.sessions),
			judge("Memory per login, with room for refresh tokens", ours.withRefresh),
		},
	}, nil
}

func plainFootprint(ctx context.Context, l *lab) (float64, error) {
	s, err := l.startStore(ctx)
	if err != nil {
		return 0, err
	}
	empty, err := s.usedMemory(ctx)
	if err != nil {
		return 0, err
	}
	if err := s.write(ctx, l.logins, func(pipe redis.Pipeliner, _ int) error { return plainLogin(ctx, pipe) }); err != nil {
		return 0, err
	}
	full, err := s.usedMemory(ctx)
	return full - empty, err
}

func tokengateFootprint(ctx context.Context, l *lab) (footprint, error) {
	s, err := l.startStore(ctx)
	if err != nil {
		return footprint{}, err
	}
	var used []float64
	for _, step := range []func() error{
		func() error { return nil },
		func() error { return logInEveryone(ctx, l, s) },
		func() error { return deleteChangeLog(ctx, s) },
		func() error { return addRefreshFields(ctx, s, l.logins) },
	} {
		if err := step(); err != nil {
			return footprint{}, err
		}
		bytes, err := s.usedMemory(ctx)
		if err != nil {
			return footprint{}, err
		}
		used = append(used, bytes)
	}
	empty, full, withoutLog, withRefresh := used[0], used[1], used[2], used[3]
	return footprint{changeLog: full - withoutLog, sessions: withoutLog - empty, withRefresh: withRefresh - empty}, nil
}

// logInEveryone leaves Redis as a running service would, Bloom snapshot and
// all, but without the service's connections and their buffers.
func logInEveryone(ctx context.Context, l *lab, s store) error {
	ours, err := l.startTokengateOn(ctx, s)
	if err != nil {
		return err
	}
	defer ours.service.Stop()
	if _, err := ours.issue(ctx, l.logins-1); err != nil {
		return err
	}
	g, err := l.startGateway(ctx, ours.setup) // makes the last login, and asks for the snapshot
	if err != nil {
		return err
	}
	g.Stop()
	return nil
}

func deleteChangeLog(ctx context.Context, s store) error {
	logs, err := s.keys(ctx, namespace+"log:*", "stream")
	if err != nil {
		return err
	}
	return s.Del(ctx, logs...).Err()
}

func addRefreshFields(ctx context.Context, s store, logins int) error {
	subjects, err := s.keys(ctx, namespace+"subject:*", "hash")
	if err != nil {
		return err
	}
	if len(subjects) != logins {
		return fmt.Errorf("%d logins made %d subjects", logins, len(subjects))
	}
	return s.write(ctx, len(subjects), func(pipe redis.Pipeliner, i int) error {
		pipe.HSet(ctx, subjects[i], randomBytes(refreshFieldSize), randomBytes(refreshValueSize))
		return nil
	})
}
