package store

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// sampleBatch keeps each step of a sample well under a millisecond of Redis's time.
const sampleBatch = 100

// Sampler walks the namespace's keys on one primary. They come in the order of Redis's own
// hash, so any part of the walk is a fair sample.
type Sampler struct {
	Primary
	// What Redis has refused to tell.
	HidesSizes, HidesExpiry bool

	cursor string
	seen   map[string]bool // SCAN may return a key twice
}

// Sample is one step of a walk.
type Sample struct {
	Keys []SampledKey
	// Freed is how many more keys the step met that were past their TTL. Meeting them frees them.
	Freed int
	Last  bool
}

// SampledKey is a key of the namespace, whoever wrote it.
type SampledKey struct {
	Name     string
	Bytes    int64
	LacksTTL bool // and is not of a kind that is meant to
}

// Sampler starts a walk.
func (p Primary) Sampler() *Sampler {
	return &Sampler{Primary: p, cursor: "0", seen: map[string]bool{}}
}

// Next takes a step.
func (s *Sampler) Next(ctx context.Context) (sample Sample, err error) {
	names, freed, err := s.scan(ctx)
	if err == nil {
		sample.Keys, err = s.describe(ctx, names)
	}
	if err != nil {
		return Sample{}, fmt.Errorf("sample the keys at %s: %w", s.Addr, err)
	}
	sample.Freed, sample.Last = freed, s.cursor == "0"
	return sample, nil
}

func (s *Sampler) scan(ctx context.Context) (names []string, freed int, err error) {
	pipe := commands()
	call := sampleKeys.EvalSha(ctx, pipe, nil, s.cursor, string(s.c.keys)+":*", sampleBatch)
	if err := s.ask(ctx, pipe, succeeded); err != nil {
		return nil, 0, err
	}
	reply, _ := call.Slice()
	for _, name := range reply[1].([]any) {
		if name := name.(string); !s.seen[name] {
			s.seen[name], names = true, append(names, name)
		}
	}
	s.cursor, freed = reply[0].(string), int(reply[2].(int64))
	s.HidesExpiry = s.HidesExpiry || freed < 0
	return names, max(freed, 0), nil
}

func (s *Sampler) describe(ctx context.Context, names []string) ([]SampledKey, error) {
	pipe := commands()
	ttls, sizes := make([]*redis.DurationCmd, len(names)), make([]*redis.IntCmd, len(names))
	for i, name := range names {
		ttls[i] = pipe.PTTL(ctx, name)
		if !s.HidesSizes {
			sizes[i] = pipe.MemoryUsage(ctx, name) // which looks at five members of a key, however large
		}
	}
	if err := s.ask(ctx, pipe, func(err error) bool { return isAnswer(err) || isForbidden(err) }); err != nil {
		return nil, err
	}

	const noTTL = -1
	keys := make([]SampledKey, len(names))
	for i, name := range names {
		ttl, err := ttls[i].Result()
		if err != nil {
			return nil, err
		}
		keys[i] = SampledKey{Name: name, LacksTTL: ttl == noTTL && !s.c.keys.isLasting(name)}
		if sizes[i] != nil {
			keys[i].Bytes, s.HidesSizes = sizes[i].Val(), isForbidden(sizes[i].Err())
		}
	}
	return keys, nil
}
