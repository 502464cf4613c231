package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// guide is a server that says where the primaries are: a Sentinel, or any node of a Cluster.
type guide struct {
	*redis.Client
	silent atomic.Bool // it has let a question time out, and answered none since
}

type question func(context.Context, *redis.Client) (*layout, error)

// ask goes on asking a silent guide in the background, so that surveys need not wait for it.
func (g *guide) ask(ctx context.Context, q question) (*layout, error) {
	l, err := q(ctx, g.Client)
	if isTimeout(err) && !g.silent.Swap(true) {
		go func() {
			defer g.silent.Store(false)
			for isTimeout(g.askPatiently(context.WithoutCancel(ctx), q)) {
				time.Sleep(surveyGap)
			}
		}()
	}
	return l, err
}

func (g *guide) askPatiently(ctx context.Context, q question) error {
	ctx, cancel := context.WithTimeout(ctx, firstAskTimeout)
	defer cancel()
	_, err := q(ctx, g.Client)
	return err
}

func isTimeout(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}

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
	guides, ask := t.keepGuides(addrs), question(t.askSentinel)
	if heard := slices.DeleteFunc(slices.Clone(addrs), func(addr string) bool { return guides[addr].silent.Load() }); 2*len(heard) > len(addrs) {
		addrs = heard
	}
	if t.mode == Cluster {
		ask = askClusterNode
	}
	if t.mode == Cluster && before != nil {
		rand.Shuffle(len(addrs), func(i, j int) { addrs[i], addrs[j] = addrs[j], addrs[i] })
		addrs = addrs[:min(len(addrs), clusterGuides)]
	}

	var mu sync.Mutex
	var answers []*layout
	var failures []error
	askAll(ctx, timeout, addrs, func(ctx context.Context, addr string) {
		l, err := guides[addr].ask(ctx, ask)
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
func (t *topology) keepGuides(addrs []string) map[string]*guide {
	t.mu.Lock()
	defer t.mu.Unlock()
	for addr, g := range t.guides {
		if !slices.Contains(addrs, addr) {
			_ = g.Close()
			delete(t.guides, addr)
		}
	}
	for _, addr := range addrs {
		if t.guides[addr] == nil {
			t.guides[addr] = &guide{Client: newClient(t.guide, addr)}
			if t.closed {
				_ = t.guides[addr].Close()
			}
		}
	}
	return maps.Clone(t.guides)
}
