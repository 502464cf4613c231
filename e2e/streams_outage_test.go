package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
)

func TestStreamsEndOnlyWhenTheyMust(t *testing.T) {
	config, edit := discoverFilter(t)
	s := newStreamSite(t, fleetOptions{edit: edit})
	t.Run("strangers' revocations end none", s.testStrangers)
	t.Run("a proxy that is cut off ends its own", s.testCutOff)
	t.Run("a slow link does not stretch the second", s.testSlowLink)
	t.Run("a frozen replica ends none", func(t *testing.T) {
		defer func() { assert.NoError(t, s.replicas[0].Signal(syscall.SIGCONT)) }()
		s.checkLostReplica(t, func() { require.NoError(t, s.replicas[0].Signal(syscall.SIGSTOP)) })
	})

	token := s.login("before")
	old := s.openAll(t, flowRequest{token: token})
	s.reload(t, config, `,"outage_grace":"2s"`)
	t.Run("a revoke ends those of an earlier configuration", func(t *testing.T) {
		old.requireSurvival(t, time.Now())
		slices.Concat(old, s.openAll(t, flowRequest{token: token})).requireCutBy(t, s.revoking(token))
	})
	t.Run("outage_grace keeps them for its length", func(t *testing.T) { s.checkGrace(t, 2*time.Second) })

	s.reload(t, config, `,"cache_size":1000`)
	t.Run("a killed replica ends none", func(t *testing.T) { s.checkLostReplica(t, s.replicas[0].Kill) })
}

// The service can no longer vouch for a session that has run out, so a needless recheck would end its streams.
func (s *streamSite) testStrangers(t *testing.T) {
	brief, expiry := s.issueBrief(t, "outlived", "")
	all := slices.Concat(s.openAll(t, flowRequest{token: brief.AccessToken}), s.openAll(t, flowRequest{token: s.login("alice")}))
	for i := 0; i < 2000 || time.Since(expiry) < cutWithin/2; i++ {
		s.revoke(admin.RevokeRequest{Subject: fmt.Sprint("stranger-", i), Wait: new(false)})
	}
	all.requireSurvival(t, time.Now())
}

func (s *streamSite) testCutOff(t *testing.T) {
	token := s.login("alice")
	all := s.openAll(t, flowRequest{token: token})
	halves := slices.Collect(slices.Chunk(all, len(all)/2)) // one for each proxy
	silence := func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice the caller leave
		<-r.Context().Done()
	}
	for i, fault := range []fault{cut, silence} {
		halves[i].requireCutBy(t, func() {
			s.proxies[i].relay.inject(fault)
			time.Sleep(leaseOver) // when a revoke made at that moment would return
		})
		assert.Equal(t, "Unavailable control_unreachable", s.clients[i].unary(t, "app.example", token))
	}
	s.heal()
	s.await("200 alice", token)
}

// Every answer still comes, each too late to give a lease. The streams may end before the revoke.
func (s *streamSite) testSlowLink(t *testing.T) {
	token := s.login("alice")
	all := s.openAll(t, flowRequest{token: token})
	defer s.heal()
	const step = 200 * time.Millisecond // one long silence would end them
	for delay := step; delay <= 4*step; delay += step {
		s.inject(slow(delay))
		time.Sleep(2 * step)
	}
	s.revoking(token)()
	returned := time.Now()
	assert.Less(t, all.awaitEnd(t).Sub(returned), cutWithin)
}

func (s *streamSite) awaitBothReplicas(t *testing.T) {
	t.Helper()
	for _, p := range s.proxies {
		require.Eventually(t, func() bool { return p.stat(t, "cluster.tokengate.membership_healthy") == 2 }, eventually, poll)
	}
}

// checkLostReplica acts before Envoy's health checks can have noticed the loss of the first replica.
func (s *streamSite) checkLostReplica(t *testing.T, lose func()) {
	t.Helper()
	s.awaitBothReplicas(t)
	token := s.login("revoked")
	kept := slices.Concat(s.openAll(t, flowRequest{token: s.login("kept")}), s.openAll(t, flowRequest{token: s.login("changed")}))
	s.openAll(t, flowRequest{token: token}).requireCutBy(t, func() {
		lose()
		_, err := s.admins[1].Change(t.Context(), "changed", admin.ChangeRequest{Roles: &[]string{"editor"}})
		require.NoError(t, err)
		_, err = s.admins[1].Revoke(t.Context(), admin.RevokeRequest{Token: token})
		require.NoError(t, err)
	})
	kept.requireSurvival(t, time.Now())
}

func (s *streamSite) checkGrace(t *testing.T, grace time.Duration) {
	t.Helper()
	token := s.login("alice")
	all := s.openAll(t, flowRequest{token: token})
	s.inject(cut)
	began := time.Now()
	all.requireSurvival(t, began.Add(leaseOver))
	assert.Less(t, all.awaitEnd(t).Sub(began), leaseOver+grace+cutWithin)
	s.heal()
	s.await("200 alice", token)
}
