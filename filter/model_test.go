package filter_test

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/bloom"
	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

const lease = 250 * time.Millisecond

// model is the control service at its most obvious: one log, and a map of sessions.
type model struct {
	now    *filter.Instant
	random *rand.Rand

	sessions map[string]*session
	buckets  map[string]*bucket
	log      []change
	epoch    byte // changes when the log is lost
	trimmed  int  // how much of its start is gone
	pageSize int
	edition  int64
	recheck  time.Duration
	lease    time.Duration // if not the usual one

	openIssuers   []string
	strangersGet  string // the reason for outside tokens that nobody issued
	outsideChecks int

	kind        token.Kind    // of the tokens minted from now on
	idleTimeout time.Duration // of the sessions issued from now on
}

type session struct {
	subject string
	claims  *wire.Identity // all but the session's id, if it has more than a subject
	hash    uint64
	expires filter.Instant
	knownAt filter.Instant // checks are pending until then
	revoked bool

	idleTimeout time.Duration
	lastChecked filter.Instant
}

func (s *session) id() string { return strconv.FormatUint(s.hash, 16) }

type change struct {
	event       *wire.Event
	fingerprint uint64
}

// The service's clock has nothing to do with the worker's.
func unixMs(t filter.Instant) int64 { return 1_800_000_000_000 + int64(t)/1e6 }

func subjectHash(subject string) uint64 {
	tag := token.TagOf(subject)
	return binary.BigEndian.Uint64(tag[:])
}

func clientHash(client string) uint64 { return subjectHash("client:" + client) }

func (m *model) mint(subject string, life time.Duration) string {
	t := token.Token{Kind: m.kind, Session: token.SessionID{Subject: token.TagOf(subject)}, Expiry: unixMs(m.now.Add(life))}
	binary.BigEndian.PutUint64(t.Random[:], m.random.Uint64())
	if t.Kind == token.JWT {
		return "header." + base64.RawURLEncoding.EncodeToString(t.Payload([]byte(`,"sub":"`+subject+`"}`))) + ".signature"
	}
	return t.String()
}

func (m *model) forge() string { return m.mint("mallory", time.Hour) }

func (m *model) issue(subject string) string { return m.issueFor(subject, time.Hour) }

func (m *model) issueFor(subject string, life time.Duration) string {
	text := m.mint(subject, life)
	m.sessions[text] = &session{
		subject: subject, hash: m.random.Uint64(), expires: m.now.Add(life), idleTimeout: m.idleTimeout, lastChecked: *m.now,
	}
	m.log = append(m.log, change{fingerprint: token.DigestOf(text).Fingerprint()})
	return text
}

func (m *model) issueWith(claims *wire.Identity) string {
	text := m.issue(claims.Subject)
	m.sessions[text].claims = claims
	return text
}

func (m *model) change(text string, claims *wire.Identity) {
	m.sessions[text].claims = claims
	m.announce(subjectHash(claims.Subject))
}

func (m *model) revoke(text string) {
	m.sessions[text].revoked = true
	m.announce(m.sessions[text].hash)
}

func (m *model) revokeSubject(subject string) {
	for _, s := range m.sessions {
		s.revoked = s.revoked || s.subject == subject
	}
	m.announce(subjectHash(subject))
}

func (m *model) announce(hash uint64) {
	m.log = append(m.log, change{event: &wire.Event{Kind: wire.Event_KIND_CHANGED, Hash: hash}})
}

func (m *model) loseLog() { m.log, m.trimmed, m.epoch = nil, 0, m.epoch+1 }

func (m *model) cursor(n int) []byte {
	return binary.BigEndian.AppendUint32([]byte{m.epoch}, uint32(n))
}

func (m *model) page(cursor []byte) (changes []change, end int, ok bool) {
	if len(cursor) != len(m.cursor(0)) || cursor[0] != m.epoch {
		return nil, len(m.log), false
	}
	from := int(binary.BigEndian.Uint32(cursor[1:]))
	if from < m.trimmed || from > len(m.log) {
		return nil, len(m.log), false
	}
	end = min(from+m.pageSize, len(m.log))
	return m.log[from:end], end, true
}

func (m *model) answer(call *filter.Call) []byte {
	switch call.Path {
	case wire.SyncPath:
		return must(m.sync(syncRequestOf(call)).MarshalVT())
	case wire.CheckPath, wire.RecheckPath:
		request, answer := new(wire.CheckRequest), new(wire.CheckResponse)
		must(0, request.UnmarshalVT(call.Body))
		for i := range request.Tokens {
			answer.Results = append(answer.Results, m.judge(request, i, call.Path == wire.RecheckPath))
		}
		return must(answer.MarshalVT())
	case wire.DrawPath:
		request := new(wire.DrawRequest)
		must(0, request.UnmarshalVT(call.Body))
		return must(m.draw(request).MarshalVT())
	default:
		return m.snapshot(1000)
	}
}

func (m *model) sync(request *wire.SyncRequest) *wire.SyncResponse {
	changes, end, ok := m.page(request.Cursor)
	answer := &wire.SyncResponse{Cursor: m.cursor(end), Restart: !ok, NowUnixMs: unixMs(*m.now), SnapshotEdition: m.edition}
	answer.OpenIssuers = m.openIssuers
	for _, c := range changes {
		if c.event != nil {
			answer.Events = append(answer.Events, c.event)
		}
	}
	if end == len(m.log) {
		answer.LeaseMs = uint32(cmp.Or(m.lease, lease).Milliseconds())
	}
	if changes, end, ok = m.page(request.BloomCursor); ok {
		answer.Bloom = &wire.BloomDelta{Cursor: m.cursor(end), Complete: end == len(m.log)}
		for _, c := range changes {
			if c.event == nil {
				answer.Bloom.Fingerprints = append(answer.Bloom.Fingerprints, c.fingerprint)
			}
		}
	}
	return answer
}

func (m *model) judge(request *wire.CheckRequest, i int, recheck bool) (result *wire.CheckResult) {
	text := request.Tokens[i]
	s := m.sessions[text]
	if len(request.Issuers) > 0 {
		m.outsideChecks++
	}
	switch {
	case len(request.Issuers) > 0 && (s == nil || !slices.Contains(request.Issuers, s.claims.GetIssuer())):
		return refusal(cmp.Or(m.strangersGet, "unknown"), false)
	case s != nil && *m.now < s.knownAt:
		return &wire.CheckResult{Pending: []byte(text)}
	case len(request.Pending) > 0 && len(request.Pending[i]) > 0 && string(request.Pending[i]) != text:
		panic("a token was polled with another's mark")
	case recheck:
		return m.recheckOf(text)
	}
	if result = m.check(text); request.Phantom && result.Live != nil {
		result.Live.Identity.Phantom = "phantom.of." + s.subject
	}
	return result
}

// issueOutside makes a token that its provider takes some time to vouch for.
func (m *model) issueOutside(text, issuer, subject string, delay time.Duration) string {
	m.sessions[text] = &session{
		subject: subject, claims: &wire.Identity{Subject: subject, Issuer: issuer},
		hash: m.random.Uint64(), expires: m.now.Add(time.Hour), knownAt: m.now.Add(delay),
	}
	return text
}

func (m *model) check(text string) *wire.CheckResult {
	switch s := m.sessions[text]; {
	case s == nil:
		return refusal("unknown", true)
	case s.revoked:
		return refusal("revoked", true)
	case *m.now >= s.expires:
		return refusal("expired", true)
	case s.idleTimeout > 0 && m.now.Sub(s.lastChecked) >= s.idleTimeout:
		return refusal("idle", true)
	default:
		s.lastChecked = *m.now
		return m.live(s)
	}
}

// recheckOf takes every session to outlast its token, until a test deletes it.
func (m *model) recheckOf(text string) *wire.CheckResult {
	if s := m.sessions[text]; s != nil && !s.revoked {
		return m.live(s)
	}
	return m.check(text)
}

func (m *model) live(s *session) *wire.CheckResult {
	identity := *cmp.Or(s.claims, &wire.Identity{Subject: s.subject})
	identity.SessionId = s.id()
	remaining := max(s.expires.Sub(*m.now), 0)
	return &wire.CheckResult{Live: &wire.Live{
		Identity:     &identity,
		RemainingMs:  min(remaining, cmp.Or(s.idleTimeout, remaining)).Milliseconds(),
		RecheckMs:    m.recheck.Milliseconds(),
		Dependencies: []uint64{s.hash, subjectHash(s.subject), clientHash(identity.ClientId)},
	}}
}

type bucket struct {
	tokens float64
	filled filter.Instant
}

// draw keeps every limit as a bucket.
func (m *model) draw(request *wire.DrawRequest) *wire.DrawResponse {
	answer := new(wire.DrawResponse)
	for _, d := range request.Draws {
		l := request.Limits[d.Limit]
		name, perMs, size := fmt.Sprintf("%q %q %d %q", l.Name, l.Plan, l.Per, d.Key), float64(l.Count)/float64(l.PeriodMs), float64(l.Burst)
		b := cmp.Or(m.buckets[name], &bucket{tokens: size})
		b.tokens, b.filled, m.buckets[name] = min(size, b.tokens+m.now.Sub(b.filled).Seconds()*1000*perMs), *m.now, b
		granted := min(d.Need, int64(b.tokens))
		granted += min(d.Ahead, (int64(b.tokens)-granted)/8)
		b.tokens -= float64(granted)
		answer.Results = append(answer.Results, &wire.Drawn{
			Granted: granted, Remaining: int64(b.tokens),
			RetryMs: int64(math.Ceil(max(1-b.tokens, 0) / perMs)), ResetMs: int64(math.Ceil((size - b.tokens) / perMs)),
		})
	}
	return answer
}

func (m *model) snapshot(capacity int) []byte {
	f := bloom.New(capacity)
	f.Edition, f.Cursor = m.edition, m.cursor(len(m.log))
	for text := range m.sessions {
		f.Add(token.DigestOf(text).Fingerprint())
	}
	return must(f.Snapshot())
}

func refusal(name string, final bool) *wire.CheckResult {
	return &wire.CheckResult{Refusal: &wire.Refusal{Reason: name, Final: final}}
}

func syncRequestOf(call *filter.Call) *wire.SyncRequest {
	request := new(wire.SyncRequest)
	must(0, request.UnmarshalVT(call.Body))
	return request
}

func tokensOf(call *filter.Call) []string {
	request := new(wire.CheckRequest)
	must(0, request.UnmarshalVT(call.Body))
	return request.Tokens
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
