package filter_test

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
)

const (
	// streamBound is how long docs/streams.md lets a stream outlive a revoke.
	streamBound = 750 * time.Millisecond
	// firstSweep is the further time before a worker looks at a stream that is new to it.
	firstSweep = 50 * time.Millisecond
)

// judge holds a verdict that has just come against the truth.
func (s *simulation) judge(v *visitor) {
	s.note(v.proxy, []byte(v.outcome+v.session+v.ended))
	refusal := reason.Named(v.outcome)
	switch {
	case v.gone:
		s.blame(v, "one verdict", "it came after its client left")
	case v.judged:
		s.judgeEnding(v)
	case refusal != reason.None:
		v.judged = true
		v.proxy.refused++
		s.seen[v.outcome]++
		if v.path == "/trial" {
			s.blame(v, "routes", "shadow mode refused it")
		}
		s.judgeRefusal(v, refusal)
		v.proxy.later(0, func() { s.leave(v) })
	default:
		v.judged = true
		s.judgePassage(v)
		s.serveUpstream(v)
	}
}

func (s *simulation) blame(v *visitor, promise, what string) {
	s.violate(promise, "worker %d, request %d for %s, which came at %v and got %q: %s", v.proxy.number, v.id, v.path, v.began.Sub(0), v.outcome, what)
}

// subjects returns those of a request's tokens that pass a test, as they are and as they were.
func (v *visitor) subjects(passes func(is, was *grant) bool) map[string]bool {
	subjects := map[string]bool{}
	for i, g := range v.grants {
		if g.session != nil && passes(g, &v.promised[i]) {
			subjects[g.subject] = true
		}
	}
	return subjects
}

// liveSubjects returns those whose tokens have been good for the whole of a request.
func (s *simulation) liveSubjects(v *visitor) map[string]bool {
	return v.subjects(func(is, was *grant) bool { return was.session != nil && is.isLive(s.now) })
}

func (s *simulation) judgeRefusal(v *visitor, refusal reason.Reason) {
	switch {
	case refusal == reason.RateLimited:
		if v.proxy.role != gateway {
			s.blame(v, "limits", "its route has none")
		}
	case refusal.IsOutage():
		needsProvider := slices.ContainsFunc(v.grants, func(g *grant) bool { return token.IsOutside(g.text) })
		if v.began >= filter.Instant(recoveryEnd) && (refusal != reason.IssuerDown || !needsProvider) {
			s.blame(v, "liveness", "every fault is over")
		}
	case refusal == reason.Ambiguous:
		if len(v.subjects(func(is, was *grant) bool { return was.endedAt == 0 && s.now < is.expires })) < 2 {
			s.blame(v, "cookies", "it has no two live subjects")
		}
	case len(s.liveSubjects(v)) > 0:
		s.blame(v, "P2", "its token is live")
	}
}

func (s *simulation) judgePassage(v *visitor) {
	if v.shadowed != "" {
		s.seen["shadowed"]++
	} else if v.proxy.role == gateway {
		s.spend(v, v.source, addressRate*(1+s.now.Sub(0).Seconds()))
	}
	switch {
	case v.session != "":
		s.judgeAdmission(v)
	case v.shadowed != "":
		s.judgeRefusal(v, reason.Named(v.shadowed))
	case v.path == "/maybe":
		s.judgeRefusal(v, reason.Missing)
	case v.path != "/open":
		s.blame(v, "routes", "it passed as nobody")
	}
}

func (s *simulation) spend(v *visitor, key string, most float64) {
	if s.spent[key]++; float64(s.spent[key]) > most {
		s.blame(v, "limits", key+" is over its limit")
	}
}

func (s *simulation) judgeAdmission(v *visitor) {
	roles, _ := strconv.Atoi(v.upstream["x-auth-roles"])
	isItsOwn := func(is, _ *grant) bool { return is.id() == v.session && is.subject == v.outcome }
	isTimely := func(is, was *grant) bool { return isItsOwn(is, was) && s.now < is.expires }
	others := s.liveSubjects(v)
	delete(others, v.outcome)
	switch {
	case len(v.subjects(isItsOwn)) == 0:
		s.blame(v, "identity", "it has no such token")
	case len(v.subjects(isTimely)) == 0:
		s.blame(v, "P5", "its token has expired")
	case len(v.subjects(func(is, was *grant) bool { return isTimely(is, was) && was.endedAt == 0 && roles >= was.roles })) == 0:
		s.blame(v, "P1", "a revoke or a change had returned")
	case v.began.Sub(v.proxy.heardAsOf) >= s.longestWait:
		s.blame(v, "P4", "its worker could not know")
	case len(others) > 0:
		s.blame(v, "cookies", "it has a live session of somebody else too")
	}
	if v.proxy.role == gateway && strings.EqualFold(v.path, "/paid") {
		s.spend(v, v.outcome, paidCount)
	}
	for event, happened := range map[string]bool{
		"admitted":                       true,
		"admitted at once":               s.now == v.began,
		"admitted after healing":         !s.before(recoveryEnd),
		"admitted with changed roles":    roles > 0,
		"admitted while a revoke waited": v.admittedBy().revoked,
		"admitted by a slow provider":    v.upstream["x-auth-issuer"] != "" && s.now.Sub(v.began) > 2*time.Second,
	} {
		if happened {
			s.seen[event]++
		}
	}
	if v.streamsSince != 0 {
		v.streamsSince = s.now
	}
}

// admittedBy returns a token of the session that a request was admitted with.
func (v *visitor) admittedBy() *grant {
	i := slices.IndexFunc(v.grants, func(g *grant) bool { return g.session != nil && g.id() == v.session })
	if i < 0 {
		return &grant{session: new(session)}
	}
	return v.grants[i]
}

func (s *simulation) judgeEnding(v *visitor) {
	s.seen["ended as "+v.ended]++
	switch {
	case v.streamsSince == 0 || v.path == "/trial":
		s.blame(v, "one verdict", "it got another")
	case !reason.Named(v.ended).IsOutage() && !v.admittedBy().revoked:
		s.blame(v, "streams", "its session is good, yet it was ended as "+v.ended)
	case reason.Named(v.ended).IsOutage() && !s.before(recoveryEnd):
		s.blame(v, "liveness", "it was ended as "+v.ended)
	}
	s.judgeStream(v)
}

// judgeStream takes a request that ends now, for whatever reason.
func (s *simulation) judgeStream(v *visitor) {
	if v.streamsSince == 0 || v.session == "" || v.path == "/trial" {
		return
	}
	endedAt := v.admittedBy().endedAt
	if endedAt != 0 && s.now.Sub(max(endedAt, v.streamsSince.Add(firstSweep), v.proxy.disturbedAt)) > streamBound {
		s.blame(v, "streams", "it outlived its revoke")
	}
}

// judgeCursor relies on the model's cursors sorting in the order of the log.
func (p *proxy) judgeCursor(cursor []byte) {
	if slices.Compare(cursor, p.position) < 0 {
		p.sim.violate("order", "worker %d went back in the log", p.number)
	}
	p.position = cursor
}

// measureFlood holds the flooded worker's calls to their bounds, once it has a Bloom filter for good.
func (s *simulation) measureFlood() {
	const span = trafficEnd - bloomRecoveryEnd
	p := s.floodedProxy()
	forgeries, syncs := p.forgeries, p.count(filter.Syncs)
	s.after(span, func() {
		seconds := span.Seconds() * p.rate
		checks, syncs := float64(p.forgeries-forgeries), float64(p.count(filter.Syncs)-syncs)
		if checks > 50*(seconds+1)+32 || syncs > 50*seconds+1 {
			s.violate("P3", "a flood caused %v checks and %v syncs in %v", checks, syncs, span)
		}
	})
}

func (p *proxy) judgeLeftovers() {
	for _, v := range p.visitors {
		if !v.gone {
			p.sim.blame(v, "one verdict", "it never got one")
			return
		}
	}
	if p.readClocks(); !p.worker.Idle(p.now) {
		p.sim.violate("liveness", "worker %d never falls idle", p.number)
	}
	if len(p.sim.violations) == 0 { // which would say more
		p.requireNothingHeld()
	}
}
