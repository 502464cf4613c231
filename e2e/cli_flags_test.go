package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/e2e/site"
)

func TestEachFlagOfTheCLIReachesTheService(t *testing.T) {
	listen := site.FreeAddr(t)
	s := newShell(t, "envoy", "redis-server")
	s.startDev("--listen", listen, "--login-url", unservedLoginPage)
	contact := s.contact()
	api := admin.NewClient(contact.URL, contact.AdminKey)

	run := func(line string) string {
		output, err := s.run(site.Binary, strings.Fields(line)...)
		require.NoError(t, err, output)
		return output
	}
	issue := func(flags string) (issued admin.Issued) {
		require.NoError(t, json.Unmarshal([]byte(run("issue --json --subject alice "+flags)), &issued))
		return issued
	}
	inspect := func(issued admin.Issued) admin.Inspection {
		inspection, err := api.Inspect(t.Context(), issued.AccessToken)
		require.NoError(t, err)
		return inspection
	}

	phone := issue("--device phone --format jwt --algorithm RS256 --refresh-ttl 720h --idle-timeout 1h")
	session := inspect(phone)
	assert.Regexp(t, "^eyJhbGciOiJSUzI1Ni", phone.AccessToken) // {"alg":"RS256
	assert.NotEmpty(t, phone.RefreshToken)
	assert.Equal(t, 720*time.Hour, session.ExpiresAt.Sub(session.IssuedAt))
	assert.WithinRange(t, session.IdleAt, session.IssuedAt.Add(time.Hour), session.IssuedAt.Add(2*time.Hour))

	browser, laptop, tablet := issue("--format cookie"), issue("--device laptop"), issue("--device tablet")
	assert.Contains(t, browser.SetCookie, "sid="+browser.AccessToken)
	issue("--max-sessions 4")
	assert.Equal(t, "kicked", inspect(phone).Reason)

	for _, widening := range [][]string{{"--device", ""}, {"--except-session-id", ""}, {"--device", "a", "--device", "b"}} {
		_, err := s.run(site.Binary, append([]string{"revoke", "--subject", "alice"}, widening...)...)
		assert.Error(t, err, widening)
	}
	assert.Contains(t, run("revoke --subject alice --device tablet"), "Revoked 1 session.")
	assert.Equal(t, "revoked", inspect(tablet).Reason)
	assert.Regexp(t, "Revoked 2 sessions.*blocked for 1h", run("revoke --subject alice --block-for 1h --except-session-id "+laptop.SessionID))
	assert.Equal(t, "active", inspect(laptop).State)
	output, err := s.run(site.Binary, "issue", "--subject", "alice")
	assert.Error(t, err)
	assert.Contains(t, output, "blocked")

	_, err = api.CreateClient(t.Context(), publicApp(sampleApp))
	require.NoError(t, err)
	_, header := roundTrip(t, http.MethodGet, "http://"+listen+sampleAuthorize, "", "", nil)
	assert.Contains(t, header.Get("Location"), unservedLoginPage+"?login_challenge=")
}
