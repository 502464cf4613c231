package filter_test

import (
	"reflect"
	"time"

	"github.com/tokengate/tokengate/filter"
)

const (
	tickMs = 5
	// slowestRate is that of a clock which uses up the margin of a revoke's wait.
	slowestRate = 1 / 1.04
)

type role int

const (
	usualProxy role = iota
	sidecar         // has no Bloom filter
	gateway         // has rate limits
)

// proxy is a worker on a machine of its own. Its rig's time is the worker's own.
type proxy struct {
	*rig
	sim    *simulation
	number int
	role   role

	clock     filter.Clock
	rate      float64
	suspended time.Duration // which the monotonic clock has missed
	wallError time.Duration

	ticking     bool
	frozen      bool
	backlog     []func()       // what came while it was frozen
	disturbedAt filter.Instant // its last thaw, or step of its clock
	cutUntil    filter.Instant
	slowUntil   filter.Instant

	visitors  []*visitor     // by request id
	refused   uint64         // of those
	heardAsOf filter.Instant // when its newest answered call was sent
	position  []byte         // of its latest sync
	forgeries int            // that it has had checked
}

// start replaces the worker, if there is one, and drops its clients and calls.
func (p *proxy) start(config *filter.Config) {
	s := p.sim
	if p.rig != nil {
		p.stop()
	}
	*p = proxy{
		sim: s, number: p.number, role: p.role,
		rig:  &rig{model: s.model, t: s.t, config: config, worker: filter.NewWorker(config, s.random.Uint64()), keepsOpen: true},
		rate: pick(s, 1, 1, slowestRate, 1.04, 1+(s.random.Float64()-0.5)/20), wallError: s.upTo(200*time.Hour) - 100*time.Hour,
	}
	p.onVerdict = func(a *asking) { s.judge(p.visitors[a.id]) }
}

func (p *proxy) stop() {
	if p.refusals() != p.refused {
		p.sim.violate("counters", "worker %d counted %d of %d refusals", p.number, p.refusals(), p.refused)
	}
	p.sim.seen["Bloom refusals"] += int(p.count(filter.BloomRefusals))
}

func (p *proxy) readClocks() {
	elapsed := time.Duration(float64(p.sim.now) * p.rate)
	p.now = p.clock.Instant(elapsed-p.suspended, elapsed+p.wallError)
}

// handle runs a callback as soon as the worker can, and then does what the adapter does.
func (p *proxy) handle(callback func()) {
	if p.frozen {
		p.backlog = append(p.backlog, callback)
		return
	}
	p.readClocks()
	callback()
	p.work()
	for _, f := range p.network {
		p.sim.carry(p, f)
	}
	p.network, p.ticking = p.network[:0], !p.worker.Idle(p.now)
}

// later has a callback handled after some time, unless the worker has been replaced.
func (p *proxy) later(d time.Duration, callback func()) {
	addressee := p.rig
	p.sim.after(d, func() {
		if p.rig == addressee {
			p.handle(callback)
		}
	})
}

func (p *proxy) tick() {
	if p.ticking && !p.frozen {
		p.handle(func() {})
	}
}

// freeze stops the worker. On a suspended machine the monotonic clock stops too.
func (p *proxy) freeze(d time.Duration, suspend bool) {
	if p.frozen {
		return
	}
	p.frozen = true
	frozen := p.rig
	p.sim.after(d, func() {
		if p.rig != frozen {
			return
		}
		if suspend {
			p.suspended += time.Duration(float64(d) * p.rate)
		}
		backlog := p.backlog
		p.frozen, p.backlog, p.disturbedAt = false, nil, p.sim.now
		p.random.Shuffle(len(backlog), reflect.Swapper(backlog))
		for _, callback := range backlog {
			p.handle(callback)
		}
	})
}

// stepWall lets the worker see the step by itself. Nothing could see one that cancels
// a suspension between two readings.
func (p *proxy) stepWall(by time.Duration) {
	if !p.frozen {
		p.readClocks()
		p.wallError, p.disturbedAt = p.wallError+by, p.sim.now
		p.readClocks()
	}
}
