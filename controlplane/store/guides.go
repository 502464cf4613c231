package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"
)

// A guide is a server that says where the primaries are: a Sentinel, or any node of a Cluster.

// clusterGuides is how many nodes one survey asks. Every Sentinel is asked, as only
// the one that leads a failover knows that it has begun.
const clusterGuides = 3

// askGuides returns the newest of their answers. One that is out of date does no harm
// but delay: a deposed primary has no replica to confirm its calls.
func (t *topology) askGuides(ctx context.Context, before *layout) (*layout, error) {
	addrs, timeout := slices.Clone(t.seeds), firstAskTimeout
	if before != nil {
		addrs, timeout = slices.Compact(slices.Sorted(slices.Values(append(addrs, before.guides...)))), askTimeout
	}
	guides, ask := t.keepGuides(addrs), t.askSentinel
	if t.mode == Cluster {
		ask = askClusterNode
	}
	if t.mode == Cluster && before != nil {
		rand.Shuffle(len(addrs), func(i, j int) { addrs[i], addrs[j] = addrs[j], addrs[i] }) //nolint:gosec // it only spreads the load
		addrs = addrs[:min(len(addrs), clusterGuides)]
	}

	var mu sync.Mutex
	var answers []*layout
	var failures []error
	askAll(ctx, timeout, addrs, func(ctx context.Context, addr string) {
		l, err := ask(ctx, guides[addr])
		if err == nil && !slices.Contains(t.seeds, addr) && !l.overlaps(before, addr) {
			err = errors.New("another deployment has taken the address")
		}
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", addr, err))
		} else {
			answers = append(answers, l)
		}
	})
	if len(answers) == 0 {
		return nil, fmt.Errorf("find the primaries in %s mode: %w", t.mode, errors.Join(failures...))
	}
	return newestOf(answers), nil
}

func newestOf(answers []*layout) *layout {
	newest, authors := answers[0], map[string]bool{}
	for _, l := range answers {
		authors[l.author] = true
		if l.epoch > newest.epoch || l.epoch == newest.epoch && l.failingOver {
			newest = l
		}
	}
	newest.unsure = 2*len(authors) <= newest.sentinels
	return newest
}

// overlaps reports whether two layouts have a server in common, but for one.
func (l *layout) overlaps(other *layout, except string) bool {
	known := append(other.primaries(), other.guides...)
	return slices.ContainsFunc(append(l.primaries(), l.guides...), func(addr string) bool {
		return addr != except && slices.Contains(known, addr)
	})
}

// keepGuides returns clients for these addresses, and closes all others.
func (t *topology) keepGuides(addrs []string) map[string]*redis.Client {
	t.mu.Lock()
	defer t.mu.Unlock()
	for addr, guide := range t.guides {
		if !slices.Contains(addrs, addr) {
			_ = guide.Close()
			delete(t.guides, addr)
		}
	}
	for _, addr := range addrs {
		if t.guides[addr] == nil {
			t.guides[addr] = newClient(t.guide, addr)
			if t.closed {
				_ = t.guides[addr].Close()
			}
		}
	}
	return maps.Clone(t.guides)
}
