package filter_test

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/bloom"
	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

// waitFor is how long the service has a revoke wait.
func waitFor(lease time.Duration) time.Duration { return lease + lease/25 + 5*time.Millisecond }

// service is what a simulation adds to the model: callers who wait, and a stored snapshot.
type service struct {
	longestWait, revokeWait time.Duration

	grants     []*grant
	stored     []byte
	imports    int
	scansFirst bool // a rebuild takes the log's position too late
}

// grant is a token, and what its callers have been told of it.
type grant struct {
	*session // nil until it is issued
	text     string
	homes    []*proxy // where it is mostly used

	endedAt filter.Instant // when a revoke of it first returned
	roles   int            // the edition of its roles, as the last change to return left it
}

func (g *grant) isLive(now filter.Instant) bool {
	return g.session != nil && !g.revoked && now < g.expires
}

func (s *simulation) recentGrant() *grant {
	return pick(s, s.grants[max(len(s.grants)-len(s.proxies)/2-20, 0):]...)
}

func (s *simulation) manageSessions() {
	switch n := s.random.IntN(10_000); {
	case n < 600 || len(s.grants) == 0:
		s.login()
	case n < 700:
		s.loginOutside()
	case n < 800:
		s.refresh(s.recentGrant())
	case n < 900:
		s.changeRoles(s.recentGrant())
	case n < 1150:
		s.revokeSomething(s.recentGrant())
	case n < 1160:
		s.rebuildSnapshot()
	case n < 1163 && s.before(stormEnd):
		s.importSessions()
	}
}

func (s *simulation) newGrant(text string) *grant {
	g := &grant{text: text, session: s.sessions[text]}
	g.homes = []*proxy{pick(s, s.proxies...), pick(s, s.proxies...), pick(s, s.floodedProxy(), pick(s, s.proxies...))}
	s.grants = append(s.grants, g)
	s.probe(g)
	if g.session != nil {
		s.after(g.expires.Sub(s.now), func() { s.probe(g) })
	}
	return g
}

func (s *simulation) login() {
	subject := "user" + strconv.Itoa(s.random.IntN(40))
	s.kind = pick(s, token.Opaque, token.Opaque, token.JWT)
	text := s.issueFor(subject, s.upTo(6*time.Second))
	s.sessions[text].claims = &wire.Identity{Subject: subject, ClientId: "app" + strconv.Itoa(s.random.IntN(20))}
	s.newGrant(text)
}

// loginOutside makes a token that is tried before it is good, and whose provider may be slow.
func (s *simulation) loginOutside() {
	g := s.newGrant("outside" + strconv.Itoa(len(s.grants)) + pick(s, "", ".b.c"))
	s.after(s.upTo(300*time.Millisecond), func() {
		delay := s.upTo(pick(s, time.Millisecond, 50*time.Millisecond, 3*time.Second, time.Minute))
		g.session = s.sessions[s.issueOutside(g.text, "legacy", "guest"+strconv.Itoa(s.random.IntN(5)), delay)]
		s.probe(g)
	})
}

// refresh gives a session another token. The old one outlives it.
func (s *simulation) refresh(old *grant) {
	if old.isLive(s.now) && !token.IsOutside(old.text) {
		text := s.issueFor(old.subject, s.upTo(6*time.Second))
		s.sessions[text].hash, s.sessions[text].claims = old.hash, old.claims
		s.newGrant(text).roles = old.roles
	}
}

// commit alters the sessions that match, logs an event, and has the caller wait.
func (s *simulation) commit(event *wire.Event, matches func(*grant) bool, alter, returned func(*grant)) {
	s.seen["revokes and changes"]++
	affected := slices.DeleteFunc(slices.Clone(s.grants), func(g *grant) bool { return g.session == nil || !matches(g) })
	for _, g := range affected {
		alter(g)
	}
	s.log = append(s.log, change{event: event})
	s.after(s.revokeWait, func() {
		for _, g := range affected {
			wasInUse := g.endedAt == 0 && s.now < g.expires
			if returned(g); wasInUse {
				s.probe(g)
			}
		}
	})
}

func changed(hash uint64) *wire.Event { return &wire.Event{Kind: wire.Event_KIND_CHANGED, Hash: hash} }

func (s *simulation) changeRoles(like *grant) {
	if like.session == nil {
		return
	}
	edition := int(s.now.Sub(0).Milliseconds())
	s.commit(changed(subjectHash(like.subject)), func(g *grant) bool { return g.subject == like.subject }, func(g *grant) {
		g.claims = &wire.Identity{Subject: g.subject, ClientId: g.claims.ClientId, Issuer: g.claims.Issuer, Roles: []string{strconv.Itoa(edition)}}
	}, func(g *grant) { g.roles = edition })
}

// unknownKind is that of an event from a newer service.
const unknownKind = 99

func (s *simulation) revokeSomething(like *grant) {
	if like.session == nil {
		return
	}
	// A logout, a kick and a replayed refresh token all name the session.
	event, matches := changed(like.hash), func(g *grant) bool { return g.hash == like.hash }
	switch n := s.random.IntN(300); {
	case n < 1 && s.before(stormEnd):
		event, matches = &wire.Event{Kind: wire.Event_KIND_CLEARED}, func(*grant) bool { return true }
	case n < 5 && s.before(stormEnd):
		event = &wire.Event{Kind: unknownKind}
	case n < 20:
		client := like.claims.ClientId
		event, matches = changed(clientHash(client)), func(g *grant) bool { return g.claims.ClientId == client }
	case n < 80:
		event, matches = changed(subjectHash(like.subject)), func(g *grant) bool { return g.subject == like.subject }
	}
	s.commit(event, matches, func(g *grant) { g.revoked = true }, func(g *grant) {
		if g.endedAt == 0 {
			g.endedAt = s.now
		}
	})
}

// importSessions is another thing that an unknown event might mean: tokens whose
// fingerprints are in the next snapshot, and not in the log.
func (s *simulation) importSessions() {
	logged := len(s.log)
	for range 5 {
		s.login()
	}
	s.log = append(s.log[:logged], change{event: &wire.Event{Kind: unknownKind}})
	s.imports++
	s.edition++
	s.stored = s.snapshot(2000)
}

// rebuildSnapshot takes a while, and its scan misses the logins of that time.
func (s *simulation) rebuildSnapshot() {
	scanned, imports := must(bloom.Read(bytes.NewReader(s.snapshot(2000)))), s.imports
	s.after(s.upTo(300*time.Millisecond), func() {
		if s.scansFirst {
			scanned.Cursor = s.cursor(len(s.log))
		}
		if imports == s.imports {
			s.edition++
			scanned.Edition = s.edition
			s.stored = must(scanned.Snapshot())
		}
	})
}
