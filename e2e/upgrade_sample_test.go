package e2e

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/shared/bloom"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

func TestStoredSamplesOpen(t *testing.T) {
	dirs, err := filepath.Glob("testdata/formats/*")
	require.NoError(t, err)
	require.NotEmpty(t, dirs)
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) { checkSample(t, dir) })
	}
}

func checkSample(t *testing.T, dir string) {
	t.Helper()
	s := newSampleSite(t)
	stored := s.restore(dir)
	require.Less(t, time.Since(stored.Written), sampleLife, "its sessions have lapsed: write it again, as docs/development.md says")

	// With an issuer, a replica would add to the log as soon as it had fetched that issuer's keys.
	s.startAlone(stack.ServiceOptions{Binary: site.Binary, Args: []string{"--lease", "10ms"}})
	_, changes := s.changesSince(stored.Cursor)
	assert.Equal(t, stored.Changes, changes)
	s.replicas[0].Stop()

	s.start(site.Binary)
	assert.Equal(t, stored.JWKS, s.jwks())
	s.checkCounts(t, time.Since(stored.Written))
	live := s.checkStandings(t, stored.Standings)

	page, err := s.admin().List(t.Context(), "crowd", 1)
	require.NoError(t, err)
	assert.Equal(t, new(sampleCrowd-1), page.Total)
	_, err = s.admin().Issue(t.Context(), admin.IssueRequest{Subject: "blocked"})
	assert.ErrorContains(t, err, "blocked")
	granted := s.postForm(t, "/oauth2/token", "grant_type=client_credentials&client_id=service&client_secret="+stored.ClientSecret)
	assert.Equal(t, "client:service read", s.said(granted.AccessToken))

	for name, refreshToken := range stored.Refresh {
		next := s.refreshAs(t, "", refreshToken)
		require.Empty(t, next.Error, name)
		assert.Equal(t, strings.Fields(name)[0]+" admin read write", s.said(next.AccessToken))
		live["the successor of "+name] = next.AccessToken
	}
	assert.Equal(t, "invalid_grant", s.refreshAs(t, "", stored.Spent).Error)
	assert.Equal(t, "revoked", s.said(live["the successor of refreshed"]))

	for name, text := range live {
		s.revoke(admin.RevokeRequest{Token: text})
		assert.Equal(t, "revoked", s.said(text), name)
	}
	assert.Equal(t, new(sampleCrowd-3), s.revoke(admin.RevokeRequest{Subject: "crowd"}).Revoked)
	assert.Equal(t, "early", s.said(s.login("early")), "a new session must be born after the stored cutoff")
}

// checkStandings returns the live tokens.
func (s *sampleSite) checkStandings(t *testing.T, standings map[string]sampleStanding) map[string]string {
	t.Helper()
	var snapshot []byte
	require.Eventually(t, func() bool {
		snapshot = s.callAsFilter(wire.SnapshotPath, nil)
		return snapshot != nil
	}, eventually, poll)
	rebuilt, err := bloom.Read(bytes.NewReader(snapshot))
	require.NoError(t, err)

	live := map[string]string{}
	for name, standing := range standings {
		if standing.Claims != nil {
			s.corp.SetAnswer(standing.Token, standing.Claims)
		}
		assert.Equal(t, standing.Said, s.said(standing.Token), name)
		if reason.Named(standing.Said) == reason.None {
			live[name] = standing.Token
			assert.True(t, rebuilt.MayHold(token.DigestOf(standing.Token).Fingerprint()), name)
		}
	}
	return live
}

func (s *sampleSite) checkCounts(t *testing.T, age time.Duration) {
	t.Helper()
	periods := age.Milliseconds() / wire.MaxLimitPeriodMs
	for i, drawn := range s.draw() {
		assert.False(t, drawn.Failed)
		if limit := sampleDraws.Limits[i]; limit.Algorithm == wire.Limit_ALGORITHM_BUCKET || periods == 0 {
			assert.LessOrEqual(t, drawn.Granted, periods, limit.Name)
		}
	}
}

func TestANewerFormatStopsARunningReplicaAndItsRestart(t *testing.T) {
	s := newSampleSite(t)
	s.start(site.Binary)
	replica := s.replicas[0]
	require.NoError(t, s.redisClient().Set(t.Context(), "auth:token:prod:config:{all}:format", 99, 0).Err())

	require.Eventually(t, func() bool { return replica.Err() != nil }, eventually, poll)
	assert.Regexp(t, `holds format 99, and this release reads format \d+: upgrade tokengate`, replica.Output())
	_, err := stack.StartService(t.Context(), replica.Options)
	assert.ErrorContains(t, err, "holds format 99")
}
