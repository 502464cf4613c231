// Package traffic plays the clients of a fleet, and records every call on one clock.
package traffic

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tokengate/tokengate/chaos/history"
	"github.com/tokengate/tokengate/controlplane/admin"
)

// callersPerWorker keeps requests going while some wait.
const callersPerWorker = 8

// Options says where to call, and how often.
type Options struct {
	Seed     uint64
	Rate     int // requests a second, beside those of the stories
	Proxies  []Proxy
	Replicas []Replica
}

// Proxy is an Envoy that gives its connections to its workers in turn.
type Proxy struct {
	Name, URL string
	Workers   int
	Dial      func(ctx context.Context, network, addr string) (net.Conn, error)
}

// Replica is one of the control service.
type Replica struct {
	URL   string // of the OAuth endpoints
	Admin *admin.Client
}

// Traffic is running clients.
type Traffic struct {
	recorder
	pool     pool
	workers  []*worker
	replicas []Replica
	oauth    *http.Transport
	names    atomic.Uint64

	ctx     context.Context
	cancel  context.CancelFunc
	callers sync.WaitGroup
}

// Start begins the traffic, and its clock.
func Start(ctx context.Context, options Options) *Traffic {
	t := &Traffic{replicas: options.Replicas, oauth: &http.Transport{MaxIdleConnsPerHost: 8}}
	t.zero, t.underWay = time.Now(), new(sync.WaitGroup)
	t.ctx, t.cancel = context.WithCancel(ctx)
	for _, proxy := range options.Proxies {
		for i := range proxy.Workers {
			t.workers = append(t.workers, newWorker(proxy, i))
		}
	}

	seeds := rand.New(rand.NewPCG(options.Seed, 0))
	spawn := func(step func(*user)) {
		u := &user{t, rand.New(rand.NewPCG(seeds.Uint64(), 0))}
		t.callers.Go(func() {
			for t.ctx.Err() == nil {
				step(u)
			}
		})
	}
	for _, cast := range casts {
		for range cast.users {
			spawn(cast.story)
		}
	}
	pace := time.Second * time.Duration(callersPerWorker*len(t.workers)) / time.Duration(options.Rate)
	for _, w := range t.workers {
		for range callersPerWorker {
			ticks := time.Tick(pace)
			spawn(func(u *user) {
				<-ticks
				t.use(t.pool.pick(u.random), w)
			})
		}
	}
	return t
}

// Stop ends the traffic. Calls that it cuts short are recorded as broken.
func (t *Traffic) Stop() {
	t.cancel()
	t.callers.Wait()
}

// RevokeAll ends every session. It is for calm moments: if its answer were lost, it
// might land at any time, and no refusal could ever again be called wrong.
func (t *Traffic) RevokeAll() {
	via := &t.replicas[0]
	witness := t.issue(via, admin.IssueRequest{Subject: t.name("witness")}, longLife)
	if witness != nil && t.hammer(witness.token) && t.revoke(via, history.Target{}, admin.RevokeRequest{All: true}) {
		t.hammer(witness.token)
		t.pool.add(witness.token)
	}
}

func (t *Traffic) name(kind string) string { return fmt.Sprint(kind, "-", t.names.Add(1)) }
