package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tokengate/tokengate/controlplane/admin"
)

func TestStreamsEndWithTheirToken(t *testing.T) {
	s := newStreamSite(t, fleetOptions{direct: true})
	t.Run("a response that starts late on an idle worker is watched", s.testLateResponse)

	var waiting sync.WaitGroup // so that the sleeps overlap
	waiting.Go(func() { t.Run("by token, subject, client and kick", s.testRevocations) })
	waiting.Go(func() { t.Run("a change ends only what the route now refuses", s.testChanges) })
	waiting.Go(func() { t.Run("a revoke ends one that outlived its token", s.testOutlivedToken) })
	waiting.Go(func() { t.Run("a revoke ends one that outlived its session", s.testOutlivedSession) })
	waiting.Go(func() { t.Run("end_at_expiry ends it then and no sooner", s.testEndAtExpiry) })
	waiting.Go(func() { t.Run("downloads and shadowed streams are not cut", s.testUnwatched) })
	waiting.Go(func() { t.Run("one with no response yet gets the usual refusal", s.testUnanswered) })
	waiting.Go(func() { t.Run("a call that logs itself out gets its answer", s.testOwnLogout) })
	waiting.Go(func() { t.Run("a WebSocket's token may be in the query", s.testQueryToken) })
	waiting.Go(func() { t.Run("a cookie opens no cross-site WebSocket", s.testCookieUpgrade) })
	waiting.Go(func() { t.Run("gRPC clients get the right status", s.testGRPCStatuses) })
	waiting.Wait()

	t.Run("by a revoke of everything", s.testRevokeAll)
	t.Run("a thousand end at once", s.testCrowds)
}

// Nothing in these requests says that they are streams, so the workers stop their timers.
func (s *streamSite) testLateResponse(t *testing.T) {
	kept, early, late := s.login("late"), s.login("late"), s.login("late")
	start := make(chan struct{})
	open := func(token string) flows {
		return s.openEach(t, eventKinds[2:5], flowRequest{token: token, start: start})
	}
	bystanders, revokedEarly, revokedLate := open(kept), open(early), open(late)
	slices.Concat(bystanders, revokedEarly, revokedLate).awaitUpstream(t)
	time.Sleep(3 * time.Second)
	syncs := s.count("syncs")
	s.revoking(early)()
	require.Equal(t, syncs, s.count("syncs"), "the workers are not idle")

	close(start)
	started := time.Now()
	assert.Less(t, revokedEarly.awaitEnd(t).Sub(started), cutWithin)
	revokedLate.requireCutBy(t, s.revoking(late))
	bystanders.requireFlowing(t)
}

func (all flows) awaitUpstream(t *testing.T) {
	t.Helper()
	require.Eventually(t, func() bool {
		return !slices.ContainsFunc(all, func(f *flow) bool { return f.forwardedURL.Load() == nil })
	}, eventually, poll)
}

func (s *streamSite) testRevocations(t *testing.T) {
	_, err := s.admin().CreateClient(t.Context(), publicApp("app"))
	require.NoError(t, err)
	only := &admin.IssueRequest{Subject: "kicked", MaxSessions: 1}
	ofClient := s.issue(&admin.IssueRequest{Subject: "alice", ClientID: "app"})
	alice := s.login("alice")
	neighbours := s.openAll(t, flowRequest{token: s.login("alice")})

	check := func(token string, revoke func()) func(*testing.T) {
		return func(t *testing.T) {
			t.Helper()
			all := s.openAll(t, flowRequest{token: token})
			all.requireCutBy(t, revoke)
			all.assertBrokenOff(t)
		}
	}
	runTogether(t, map[string]func(*testing.T){
		"token":   check(alice, s.revoking(alice)),
		"subject": check(s.login("bob"), func() { s.revoke(admin.RevokeRequest{Subject: "bob"}) }),
		"client":  check(ofClient.AccessToken, func() { s.revoke(admin.RevokeRequest{ClientID: "app"}) }),
		"kick":    check(s.issue(only).AccessToken, func() { s.issue(only) }),
	})
	neighbours.requireSurvival(t, time.Now())
	for _, p := range s.proxies {
		assert.Eventually(t, func() bool { return strings.Contains(p.Output(), `"reason":"kicked"`) }, eventually, 10*poll, "not in the access log")
	}
}

// assertBrokenOff checks what docs/streams.md says that clients see.
func (all flows) assertBrokenOff(t *testing.T) {
	t.Helper()
	for _, f := range all {
		switch err := f.down.err; {
		case strings.HasPrefix(f.name, "gRPC"):
			assert.Equal(t, codes.Internal, status.Code(err), "%s: %v", f.name, err)
		case strings.Contains(f.name, "HTTP2"):
			assert.ErrorContains(t, err, "stream error", f.name)
		default:
			assert.Regexp(t, "unexpected EOF|frame header: EOF|reset by peer|closed network connection", err.Error(), f.name)
		}
	}
}

func (s *streamSite) testRevokeAll(t *testing.T) {
	all := slices.Concat(s.openAll(t, flowRequest{token: s.login("alice")}), s.openAll(t, flowRequest{token: s.login("bob")}))
	before := s.count("streams_ended")
	all.requireCutBy(t, func() { s.revoke(admin.RevokeRequest{All: true}) })
	assert.EqualValues(t, len(all), s.count("streams_ended")-before)
}

func (s *streamSite) testChanges(t *testing.T) {
	check := func(subject string, refused admin.ChangeRequest) func(*testing.T) {
		return func(t *testing.T) {
			t.Helper()
			change := func(request admin.ChangeRequest) {
				_, err := s.admin().Change(t.Context(), subject, request)
				require.NoError(t, err)
			}
			token := s.issue(&admin.IssueRequest{Subject: subject, Roles: []string{"admin"}, Scope: "read write"}).AccessToken
			staff, anyone := s.openAll(t, flowRequest{token: token, host: "staff.example"}), s.openAll(t, flowRequest{token: token})
			change(admin.ChangeRequest{Roles: &[]string{"editor"}, Scope: new("write")})
			staff.requireSurvival(t, time.Now())
			staff.requireCutBy(t, func() { change(refused) })
			anyone.requireFlowing(t)
		}
	}
	runTogether(t, map[string]func(*testing.T){
		"roles": check("demoted", admin.ChangeRequest{Roles: &[]string{"viewer"}}),
		"scope": check("narrowed", admin.ChangeRequest{Scope: new("read")}),
	})
}

func (s *streamSite) testUnwatched(t *testing.T) {
	token := s.login("downloader")
	all := slices.Concat(s.openEach(t, eventKinds, flowRequest{token: token, path: "/download"}), s.openAll(t, flowRequest{token: token, host: "shadow.example"}))
	all.requireFlowing(t)
	s.revoking(token)()
	all.requireSurvival(t, time.Now())
}

func (s *streamSite) testUnanswered(t *testing.T) {
	request := flowRequest{token: s.login("unanswered"), start: make(chan struct{})}
	sockets, calls := s.openEach(t, webSocketKinds, request), s.openEach(t, grpcKinds, request)
	slices.Concat(sockets, calls).awaitUpstream(t)
	s.revoking(request.token)()
	slices.Concat(sockets, calls).awaitEnd(t)
	sockets.assertRefused(t, "401 revoked")
	for _, f := range calls {
		assert.Equal(t, "Unauthenticated revoked", grpcOutcome(f.down.err), f.name)
	}
}

func (all flows) assertRefused(t *testing.T, want string) {
	t.Helper()
	for _, f := range all {
		require.Eventually(t, f.down.isOver, eventually, poll, f.name)
		assert.EqualError(t, f.down.err, want, f.name)
	}
}

func (s *streamSite) testOwnLogout(t *testing.T) {
	for i, l := range s.bothProtocols() {
		subject := fmt.Sprint("leaver-", i)
		token := s.login(subject)
		request := l.request(nil, "Bearer "+token)
		request.URL.Path = "/logout"
		assert.Equal(t, "200 "+subject, l.send(request).String())
		assert.Equal(t, "401 revoked", l.use(token))
	}
	s.checkGRPCLogout(t)
}

func (s *streamSite) testQueryToken(t *testing.T) {
	token := s.login("querier")
	s.openEach(t, webSocketKinds, flowRequest{path: "/other?access_token=" + token}).assertRefused(t, "401 missing")

	request := flowRequest{path: "/ws?access_token=" + token + "&room=1"}
	all := s.openEach(t, slices.Concat(webSocketKinds, eventKinds[:2]), request)
	all.requireCutBy(t, s.revoking(token))
	for _, f := range all {
		assert.Equal(t, "/ws?room=1", f.forwardedURL.Load(), f.name)
	}
	s.openEach(t, webSocketKinds, request).assertRefused(t, "401 revoked")
}

func (s *streamSite) testCookieUpgrade(t *testing.T) {
	token := s.login("browser")
	from := func(origin string) flows {
		return s.openEach(t, webSocketKinds, flowRequest{header: map[string]string{"cookie": "sid=" + token, "origin": origin}})
	}
	from("http://other.example").assertRefused(t, "403 cross_site")
	from("http://app.example").requireCutBy(t, s.revoking(token))
}
