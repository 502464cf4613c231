package filter_test

import (
	"fmt"
	"hash"
	"hash/fnv"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/tokengate/tokengate/filter"
)

const fleetSize = 200

// The phases of a run, by when they end.
const (
	stormEnd    = 8 * time.Second          // no fault lasts beyond it
	recoveryEnd = stormEnd + 2*time.Second // from here on, nothing of tokengate's own gets 503
	// A rebuild takes up to 300 ms, and a worker lets up to 2 s pass between fetches.
	bloomRecoveryEnd = stormEnd + 2600*time.Millisecond
	trafficEnd       = recoveryEnd + 1500*time.Millisecond
	runEnd           = trafficEnd + 10*time.Second // longer than any request lasts, and a worker stays busy
)

const (
	addressRate = 100 // a second; the busiest address asks for more
	paidCount   = 5   // for each subject, with no refill to speak of
)

// simulation is a fleet of real workers and the model service, in one virtual time that
// passes a millisecond at a time. All that happens follows from the seed.
type simulation struct {
	*model
	t     *testing.T
	now   filter.Instant // the true time, from zero
	due   [][]func()     // by millisecond
	trace hash.Hash64

	proxies  []*proxy
	replicas []*replica
	service
	spent map[string]int // of rate limits, by address and by subject

	seen       map[string]int    // shows that a run put each rule to the test
	violations map[string]string // by promise
}

func newSimulation(t *testing.T, seed uint64, workers int) *simulation {
	t.Helper()
	s := &simulation{
		t: t, due: make([][]func(), runEnd.Milliseconds()), trace: fnv.New64a(),
		seen: map[string]int{}, violations: map[string]string{}, spent: map[string]int{},
	}
	s.model = &model{
		now: &s.now, random: rand.New(rand.NewPCG(seed, 0)),
		sessions: map[string]*session{}, buckets: map[string]*bucket{}, recheck: 5 * time.Second, openIssuers: []string{"legacy"},
	}
	for _, lease := range []time.Duration{s.upTo(60*time.Millisecond) + 40*time.Millisecond, lease, lease + s.upTo(lease)} {
		s.replicas = append(s.replicas, &replica{lease: lease})
		s.longestWait, s.revokeWait = waitFor(lease), waitFor(lease)
	}

	routes := `"routes":[{"prefix":"/open","auth":"none"}, {"prefix":"/maybe","auth":"optional"},
		{"prefix":"/phantom","phantom":true}, {"prefix":"/trial","mode":"shadow"}`
	paid := `,{"prefix":"/paid","limits":[{"name":"paid","per":"subject","rate":"` + strconv.Itoa(paidCount) + `/8000h"}]}`
	configOf := func(settings ...string) *filter.Config {
		return newConfig(t, append(settings, withCookie, everyIssuer, `"cache_size":1`)...)
	}
	configs := [...]*filter.Config{
		usualProxy: configOf(routes + "]"),
		sidecar:    configOf(routes+"]", `"bloom":false`),
		gateway:    configOf(routes+paid+"]", limited("ip", strconv.Itoa(addressRate)+"/1s", "")),
	}
	for i := range workers {
		role := [8]role{6: sidecar, 7: gateway}[i%8]
		p := &proxy{sim: s, number: i, role: role}
		p.start(configs[role])
		s.proxies = append(s.proxies, p)
	}
	return s
}

func (s *simulation) run() {
	s.rebuildSnapshot()
	s.after(stormEnd, s.rebuildSnapshot)
	s.after(bloomRecoveryEnd, s.measureFlood)
	for ms := range s.due {
		s.now = filter.Instant(time.Duration(ms) * time.Millisecond)
		if s.before(stormEnd) {
			s.injectFault()
		}
		if s.before(trafficEnd) {
			s.manageSessions()
			s.sendTraffic()
		}
		for len(s.due[ms]) > 0 { // each may add more
			do := s.due[ms][0]
			s.due[ms] = s.due[ms][1:]
			do()
		}
		s.due[ms] = nil
		for i := ms % tickMs; i < len(s.proxies); i += tickMs {
			s.proxies[i].tick()
		}
	}
	for _, p := range s.proxies {
		p.judgeLeftovers()
		p.stop()
	}
}

func (s *simulation) before(end time.Duration) bool { return s.now < filter.Instant(end) }

// after rounds up to a millisecond.
func (s *simulation) after(d time.Duration, do func()) {
	if ms := int((s.now.Sub(0) + d + time.Millisecond - 1).Milliseconds()); ms < len(s.due) {
		s.due[ms] = append(s.due[ms], do)
	}
}

func (s *simulation) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func (s *simulation) upTo(d time.Duration) time.Duration {
	return time.Duration(1+s.random.Int64N(d.Milliseconds())) * time.Millisecond
}

func pick[T any](s *simulation, items ...T) T { return items[s.random.IntN(len(items))] }

func (s *simulation) violate(promise, format string, values ...any) {
	if s.violations[promise] == "" {
		s.violations[promise] = fmt.Sprintf("at %v: ", s.now.Sub(0)) + fmt.Sprintf(format, values...)
	}
}

// note adds to the trace.
func (s *simulation) note(p *proxy, what []byte) {
	ms := s.now.Sub(0).Milliseconds()
	s.trace.Write(append([]byte{byte(ms >> 8), byte(ms), byte(p.number)}, what...))
}
