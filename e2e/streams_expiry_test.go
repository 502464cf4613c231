package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
)

// issueBrief returns a token that lasts long enough to open streams with, and its expiry.
func (s *streamSite) issueBrief(t *testing.T, subject, refreshTTL string) (admin.Issued, time.Time) {
	t.Helper()
	issued := s.issue(&admin.IssueRequest{Subject: subject, AccessTTL: "3s", RefreshTTL: refreshTTL})
	inspection, err := s.admin().Inspect(t.Context(), issued.AccessToken)
	require.NoError(t, err)
	return issued, inspection.TokenExpiresAt
}

func (s *streamSite) testOutlivedToken(t *testing.T) {
	issued, expiry := s.issueBrief(t, "refresher", "1h")
	all := s.openAll(t, flowRequest{token: issued.AccessToken})
	time.Sleep(time.Until(expiry))
	refreshed := s.refreshAs(t, "", issued.RefreshToken)
	require.Empty(t, refreshed.Error)
	// This has the streams rechecked with a token that the session has left behind.
	_, err := s.admin().Change(t.Context(), "refresher", admin.ChangeRequest{Roles: &[]string{"editor"}})
	require.NoError(t, err)
	s.expect("401 expired", issued.AccessToken)
	all.requireSurvival(t, time.Now())
	all.requireCutBy(t, s.revoking(refreshed.AccessToken))
}

func (s *streamSite) testOutlivedSession(t *testing.T) {
	check := func(subject string, target func(admin.Issued) admin.RevokeRequest) func(*testing.T) {
		return func(t *testing.T) {
			t.Helper()
			issued, expiry := s.issueBrief(t, subject, "")
			all := s.openAll(t, flowRequest{token: issued.AccessToken})
			all.requireSurvival(t, expiry)
			s.expect("401 expired", issued.AccessToken)
			all.requireCutBy(t, func() { s.revoke(target(issued)) })
		}
	}
	runTogether(t, map[string]func(*testing.T){
		"token":   check("over-1", func(i admin.Issued) admin.RevokeRequest { return admin.RevokeRequest{Token: i.AccessToken} }),
		"session": check("over-2", func(i admin.Issued) admin.RevokeRequest { return admin.RevokeRequest{SessionID: i.SessionID} }),
		"subject": check("over-3", func(admin.Issued) admin.RevokeRequest { return admin.RevokeRequest{Subject: "over-3"} }),
	})
}

func (s *streamSite) testEndAtExpiry(t *testing.T) {
	issued, expiry := s.issueBrief(t, "expiring", "1h")
	all := s.openAll(t, flowRequest{token: issued.AccessToken, host: "expiring.example"})
	assert.Less(t, all.awaitEnd(t).Sub(expiry), cutWithin)
	for _, f := range all {
		// The filter counts what remains from when it asked, so a slow answer costs a little.
		assert.Greater(t, f.up.endedAt.Sub(expiry), -cutWithin/4, "%s ended early", f.name)
	}
}
