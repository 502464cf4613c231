package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tokengate/tokengate/internal/fresh"
)

const (
	surveyEvery = 500 * time.Millisecond
	// surveyGap spaces the surveys that failing calls ask for.
	surveyGap = 20 * time.Millisecond
	// askTimeout is how long a frozen node holds up a survey.
	askTimeout = 250 * time.Millisecond
	// firstAskTimeout also covers the handshakes, since a start depends on it.
	firstAskTimeout = 4 * askTimeout
	// dropGrace lets the calls on a node that answers end with their own errors.
	dropGrace = 2 * (promptWait + neededWait)
)

// topology knows which primary holds each hash tag. It stands in for go-redis's own
// Sentinel and Cluster clients, which cannot send WAIT after a redirected write, or say
// when a failover has begun or a different server has answered.
type topology struct {
	*deployment
	acks *int

	layout  atomic.Pointer[layout] // nil until a survey has succeeded
	surveys *fresh.Work[*layout]
	stop    context.CancelFunc

	era   atomic.Uint64             // rises whenever Redis may have gone back to older data
	moves map[string]*atomic.Uint64 // each rises whenever a tag's keys may have changed nodes

	mu     sync.Mutex
	nodes  map[string]*node
	guides map[string]*guide
	closed bool
}

// layout is one answer to the question of where the data is.
type layout struct {
	epoch  int64               // a higher one is newer
	owners map[string]string   // the address of each tag's primary
	spares map[string][]string // for an address, tags that it holds and no data has
	guides []string            // others to ask

	// failingOver is set while a replica may have been promoted, and owners does not show it.
	failingOver bool
	// unsure is set if most Sentinels are out of reach, and so may be failing over unseen.
	unsure bool
	// A Sentinel's answer also has how many there are, and something that tells it from the others.
	sentinels int
	author    string
}

// soleOwner is the layout of anything but a Cluster.
func soleOwner(addr string) *layout {
	l := &layout{owners: map[string]string{}}
	for _, tag := range allTags {
		l.owners[tag] = addr
	}
	return l
}

func (l *layout) primaries() []string {
	return slices.Compact(slices.Sorted(maps.Values(l.owners)))
}

func newTopology(d *deployment, acks *int) *topology {
	t := &topology{deployment: d, acks: acks, nodes: map[string]*node{}, guides: map[string]*guide{}}
	t.moves = map[string]*atomic.Uint64{}
	for _, tag := range allTags {
		t.moves[tag] = new(atomic.Uint64)
	}
	if d.mode == Single {
		t.layout.Store(soleOwner(d.seeds[0]))
	}
	var last time.Time
	t.surveys = fresh.New(func(ctx context.Context) (*layout, error) {
		time.Sleep(surveyGap - time.Since(last))
		last = time.Now()
		return t.survey(ctx)
	})

	ctx, stop := context.WithCancel(context.Background())
	t.stop = stop
	go func() {
		for ticks := time.Tick(surveyEvery); ; {
			select {
			case <-ticks:
				_, _ = t.surveys.Do(ctx) // the calls that it affects report a failure
			case <-ctx.Done():
				return
			}
		}
	}()
	return t
}

// known returns the layout, and finds it if need be.
func (t *topology) known(ctx context.Context) (*layout, error) {
	if l := t.layout.Load(); l != nil {
		return l, nil
	}
	return t.surveys.Do(ctx)
}

// survey counts replicas and then asks the guides. In that order, a replica that has left
// to be promoted is never taken for one that has died.
func (t *topology) survey(ctx context.Context) (*layout, error) {
	before := t.layout.Load()
	var prompt map[*node]int64
	if before != nil {
		prompt = t.countReplicas(ctx, before)
	}
	l := before
	if t.mode != Single {
		var err error
		if l, err = t.askGuides(ctx, before); err != nil {
			return nil, err
		}
	}

	t.layout.Store(l)
	if before != nil {
		t.noteChanges(before, l)
	}
	for n, count := range prompt {
		if count > n.prompt.Load() || !l.failingOver && !l.unsure {
			n.expect(count)
		}
	}
	return l, nil
}

func (t *topology) noteChanges(before, after *layout) {
	for tag, owner := range before.owners {
		if after.owners[tag] != owner {
			t.moves[tag].Add(1)
		}
	}
	for _, addr := range before.primaries() {
		if !slices.Contains(after.primaries(), addr) {
			t.era.Add(1)
			t.drop(addr, 0) // which frees the calls that wait for a frozen one
		}
	}
}

func (t *topology) countReplicas(ctx context.Context, l *layout) map[*node]int64 {
	var mu sync.Mutex
	counts := map[*node]int64{}
	askAll(ctx, askTimeout, l.primaries(), func(ctx context.Context, addr string) {
		n := t.node(addr)
		prompt, err := t.inspect(n, n.InfoMap(ctx, "replication"))
		// go-redis would wait a second before it dials again. And a name that has been
		// pointed at the new primary takes new connections.
		if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, errNotPrimary) || err == nil && t.mayBeDeposed(n) {
			t.drop(addr, dropGrace)
		} else if err == nil {
			mu.Lock()
			defer mu.Unlock()
			counts[n] = prompt
		}
	})
	return counts
}

// mayBeDeposed is for a Single Redis, which has no guide to say so.
func (t *topology) mayBeDeposed(n *node) bool {
	return t.mode == Single && n.unconfirmed.Load() && n.attached.Load() < t.needed(n)
}

func askAll(ctx context.Context, timeout time.Duration, addrs []string, ask func(ctx context.Context, addr string)) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var asking sync.WaitGroup
	for _, addr := range addrs {
		asking.Go(func() { ask(ctx, addr) })
	}
	asking.Wait()
}
