package filter_test

import (
	"math"
	"time"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

// replica is one way to the model, with the times until which its faults last.
type replica struct {
	lease                                     time.Duration
	downUntil, frozenUntil, cutOff, pageUntil filter.Instant
}

// injectFault gives each worker some three faults in a run, and the service twenty.
func (s *simulation) injectFault() {
	d := min(s.upTo(1500*time.Millisecond), filter.Instant(stormEnd).Sub(s.now))
	if s.random.IntN(2500) < len(s.proxies) {
		s.seen["faults"]++
		s.troubleProxy(pick(s, s.proxies...), d)
	}
	if s.oneIn(400) {
		s.seen["faults"]++
		s.troubleService(d)
	}
}

func (s *simulation) troubleProxy(p *proxy, d time.Duration) {
	switch n := s.random.IntN(20); {
	case n < 1:
		p.start(p.config)
	case n < 7:
		p.freeze(d, n < 5)
	case n < 10:
		p.cutUntil = s.now.Add(d)
	case n < 15:
		p.slowUntil = s.now.Add(d)
	case n < 18:
		p.stepWall(-s.upTo(pick(s, time.Second, time.Hour)))
	default:
		p.stepWall(s.upTo(pick(s, time.Second, 48*time.Hour)))
	}
}

func (s *simulation) troubleService(d time.Duration) {
	replicas := []*replica{pick(s, s.replicas...)}
	if s.oneIn(3) {
		replicas, d = s.replicas, d/2
	}
	kind := s.random.IntN(6)
	switch kind {
	case 4:
		s.trimmed = max(s.trimmed, len(s.log)-s.random.IntN(30))
		s.rebuildSnapshot()
	case 5:
		s.loseLog()
		s.rebuildSnapshot()
	default:
		for _, r := range replicas {
			*[]*filter.Instant{&r.downUntil, &r.frozenUntil, &r.cutOff, &r.pageUntil}[kind] = s.now.Add(d)
		}
	}
}

// latency is that of one way. It reports false if the message is lost.
func (s *simulation) latency(p *proxy) (time.Duration, bool) {
	slowest := 3 * time.Millisecond
	if !s.before(stormEnd) {
		return s.upTo(slowest), true
	}
	if s.now < p.slowUntil || s.oneIn(25) {
		slowest = 700 * time.Millisecond
	}
	return s.upTo(slowest), s.now >= p.cutUntil && !s.oneIn(100)
}

// carry takes a call to some replica and back. Whichever comes first of its answer and
// its timeout ends it.
func (s *simulation) carry(p *proxy, f *flight) {
	s.note(p, f.Body)
	s.seen["calls"]++
	if f.Path == wire.SyncPath {
		p.judgeCursor(syncRequestOf(f.Call).Cursor)
	}
	sent, ended := s.now, false
	end := func(after time.Duration, how func()) {
		if f.rig == p.rig {
			p.later(after, func() {
				if !ended {
					ended = true
					how()
				}
			})
		}
	}
	fail := func(after time.Duration, cause reason.Reason) { end(after, func() { f.fail(cause) }) }
	timeout := f.Timeout
	if f.Path == wire.SnapshotPath && s.before(stormEnd) {
		timeout = min(timeout, filter.Instant(stormEnd).Sub(s.now)) // healing resets the connection
	}
	fail(timeout, reason.ControlUnreachable)

	r := pick(s, s.replicas...)
	there, arrives := s.latency(p)
	switch {
	case !arrives:
	case s.now < r.downUntil:
		fail(there, reason.ControlUnreachable)
	case s.now < r.cutOff:
		fail(there, reason.StoreDown)
	default:
		s.after(max(there, r.frozenUntil.Sub(s.now)), func() {
			s.serve(p, f, r)
			imports := s.imports
			back, arrives := s.latency(p)
			if f.Path == wire.SnapshotPath {
				back += s.upTo(100 * time.Millisecond)
			}
			if arrives {
				end(max(back, r.frozenUntil.Sub(s.now)), func() { p.receive(f, sent, imports) })
			}
		})
	}
}

// receive takes an answer that was given after so many imports.
func (p *proxy) receive(f *flight, sent filter.Instant, imports int) {
	switch {
	case f.Path == wire.SnapshotPath && imports != p.sim.imports:
		f.fail(reason.ControlUnreachable) // an import withdraws the old snapshot
		return
	case f.Path == wire.SyncPath, f.Path == wire.CheckPath:
		p.heardAsOf = max(p.heardAsOf, sent)
	}
	f.deliver()
}

func (s *simulation) serve(p *proxy, f *flight, r *replica) {
	s.lease, s.pageSize = r.lease, math.MaxInt32
	if s.now < r.pageUntil || s.before(stormEnd) && p.number%8 == 1 {
		s.pageSize = 1 + s.random.IntN(3)
	}
	switch f.Path {
	case wire.SnapshotPath:
		f.answer = s.stored
	case wire.SyncPath:
		answer := s.sync(syncRequestOf(f.Call))
		if f.with(answer); answer.LeaseMs == 0 {
			s.seen["incomplete syncs"]++
		}
	case wire.CheckPath:
		for _, text := range tokensOf(f.Call) {
			if s.sessions[text] == nil && !token.IsOutside(text) {
				p.forgeries++
			}
		}
		fallthrough
	default:
		f.serve()
	}
}
