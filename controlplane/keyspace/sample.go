package keyspace

import (
	"context"
	"slices"
	"time"

	"github.com/tokengate/tokengate/controlplane/store"
)

// A sweep ends at whichever of the first two comes first.
const (
	maxSteps = 200
	maxTime  = 15 * time.Second
	// rest parts the steps, each of which visits about 100 keys.
	rest = 20 * time.Millisecond
)

const (
	sizesHidden  = `Redis refuses MEMORY USAGE, so the largest keys are not known: give its user "+memory|usage"`
	expiryHidden = `Redis refuses INFO, so the keys past their TTL are not counted: give its user "+info"`
	cacheLeftOut = "the cache Redis did not answer, so its keys are left out: "
)

// walk is the sampling of one primary.
type walk struct {
	*store.Sampler
	inCache bool
}

// sample gives the primaries a step each in turn, so that all are sampled and none is kept busy.
func (s *Sweeper) sample(ctx context.Context) (*Sweep, error) {
	started := time.Now()
	sweep := &Sweep{StartedAt: started.UTC(), Complete: true, ExpiredKeys: new(Share)}
	queue, err := s.walks(ctx, sweep)
	if err != nil {
		return nil, err
	}
	for steps := 0; len(queue) > 0 && steps < maxSteps && time.Since(started) < maxTime; steps++ {
		time.Sleep(rest)
		w := queue[0]
		queue = queue[1:]
		switch last, err := s.step(ctx, w, sweep); {
		case err != nil && w.inCache && ctx.Err() == nil:
			sweep.leaveOutCache(err)
		case err != nil:
			return nil, err
		case !last:
			queue = append(queue, w)
		}
	}
	sweep.FinishedAt, sweep.Complete = time.Now().UTC(), sweep.Complete && len(queue) == 0
	return sweep, nil
}

func (s *Sweeper) walks(ctx context.Context, sweep *Sweep) (walks []walk, err error) {
	main, err := s.store.Primaries(ctx)
	if err != nil {
		return nil, err
	}
	var cache []store.Primary
	if s.cache.IsApartFrom(s.store) {
		if cache, err = s.cache.Primaries(ctx); err != nil {
			sweep.leaveOutCache(err)
		}
	}
	for i, primary := range slices.Concat(main, cache) {
		walks = append(walks, walk{primary.Sampler(), i >= len(main)})
	}
	return walks, nil
}

func (s *Sweeper) step(ctx context.Context, w walk, sweep *Sweep) (last bool, err error) {
	sample, err := w.Next(ctx)
	if err != nil {
		return false, err
	}
	var names []string
	for _, key := range sample.Keys {
		sweep.addKey(w.Addr, key)
		names = append(names, key.Name)
	}
	if w.HidesSizes {
		sweep.warn(sizesHidden)
	}
	if w.HidesExpiry {
		sweep.warn(expiryHidden)
		sweep.ExpiredKeys = nil
	} else if sweep.ExpiredKeys != nil {
		sweep.ExpiredKeys.add(sample.Freed, sample.Freed+len(names))
	}
	if w.inCache {
		return sample.Last, nil
	}
	sessions, err := s.store.SessionsIn(ctx, names)
	sweep.addSessions(sessions, time.Now())
	return sample.Last, err
}
