package controlplane_test

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
)

// auditor returns a check that the audit lines since the last check have the given members.
func (r *replica) auditor(t *testing.T) func(want ...string) {
	t.Helper()
	seen := 0
	return func(want ...string) {
		t.Helper()
		log := r.log.String()
		var lines []map[string]any
		for text := range strings.Lines(log[seen:]) {
			var line map[string]any
			require.NoError(t, json.Unmarshal([]byte(text), &line))
			if line["audit"] != nil {
				lines = append(lines, line)
			}
		}
		seen = len(log)
		require.Len(t, lines, len(want))
		for i, line := range lines {
			var members map[string]any
			require.NoError(t, json.Unmarshal([]byte("{"+want[i]+"}"), &members))
			assert.Subset(t, line, members)
			assert.Regexp(t, `^127\.0\.0\.1:\d+$`, line["address"])
		}
	}
}

func TestEachSessionEventIsAuditedOnceWithWhoWhatAndWhy(t *testing.T) {
	t.Parallel()
	r := start(t)
	expect := r.auditor(t)
	login := r.call(t, r.AdminListen, "POST /v1/sessions", sessionKey, `{"subject": "alice", "device": "phone", "scope": "read", "roles": ["admin"], "refresh_ttl": "1h"}`)
	issued := decoded[admin.Issued](t, login, http.StatusCreated)
	session := `"subject": "alice", "session_id": "` + issued.SessionID + `", `
	expect(session + `"audit": "issue", "actor": "session-key:1", "device": "phone", "scope": "read", "roles": ["admin"], "format": "opaque"`)

	for _, repeated := range []string{"false", "true"} {
		r.token(t, nobody, refreshing(issued.RefreshToken))
		expect(session + `"audit": "refresh", "actor": "anonymous", "repeated": ` + repeated)
	}
	r.call(t, r.AdminListen, "PATCH /v1/sessions?subject=alice", oldAdminKey, `{"roles": [], "scope": "a b", "reason": "left\nthe team"}`)
	expect(`"audit": "change", "actor": "admin-key:2", "subject": "alice", "new_roles": [], "new_scope": ["a", "b"], "sessions": 1, "reason": "left\nthe team"`)
	r.endGrace(t)
	r.token(t, nobody, refreshing(issued.RefreshToken))
	expect(session + `"audit": "reuse", "actor": "anonymous", "reason": "a spent refresh token was presented"`)

	kicked, kept := r.issue(t, alice), r.issue(t, `{"subject": "alice", "max_sessions": 1}`)
	expect(`"audit": "issue"`, `"audit": "kick", "subject": "alice", "reason": "max_sessions", "session_id": "`+kicked.SessionID+`"`, `"audit": "issue"`)
	r.revoke(t, `{"token": "`+kept.AccessToken+`", "reason": "lost"}`)
	expect(`"audit": "revoke", "actor": "admin-key:1", "subject": "alice", "sessions": 1, "reason": "lost", "session_id": "` + kept.SessionID + `"`)
	for _, target := range []string{`"subject": "alice", "device": "phone", "client_id": "web", "block_for": "1h0m0s"`, `"client_id": "web"`, `"all": true`} {
		r.revoke(t, `{"reason": "leak", `+target+`}`)
		expect(`"audit": "revoke", "actor": "admin-key:1", "reason": "leak", ` + target)
	}
	r.admin(t, "POST /v1/sessions", alice).problem(t, http.StatusForbidden)
	r.admin(t, "DELETE /v1/blocks?subject=alice", "")
	expect(`"audit": "unblock", "actor": "admin-key:1", "subject": "alice"`)

	r.redis.Server.Kill()
	r.admin(t, "POST /v1/revocations", alice).requireStoreDown(t)
	expect(`"audit": "revoke", "subject": "alice", "unconfirmed": true`)
}

func TestEachOAuthAndKeyEventIsAuditedOnceWithWhoWhatAndWhy(t *testing.T) {
	t.Parallel()
	r := start(t)
	expect := r.auditor(t)
	const byAdmin, byClient = `"actor": "admin-key:1", "client_id": "web", `, `"actor": "client:web", "client_id": "web", `
	web := r.register(t, webApp)
	r.admin(t, "PUT /v1/clients/web", webApp)
	r.admin(t, "POST /v1/clients/web/secret", "")
	r.admin(t, "POST /v1/clients", webApp).problem(t, http.StatusConflict)
	const powers = byAdmin + `"scope": "read write", "introspect": false, `
	expect(powers+`"audit": "client_create"`, powers+`"audit": "client_update"`, byAdmin+`"audit": "client_secret"`)
	r.token(t, app{"web", "wrong"}, clientCredentials)
	expect(`"audit": "client_refuse", "actor": "anonymous", "client_id": "web"`)

	r.admin(t, "POST /v1/logins/"+r.challenge(t, web)+"/reject", `{"error_description": "said no"}`)
	expect(byAdmin + `"audit": "login_reject", "error": "access_denied", "reason": "said no"`)
	code := r.code(t, web, alice)
	session := `"subject": "alice", "session_id": "` + r.inspect(t, r.token(t, web, redeeming(code)).tokens(t).AccessToken).SessionID + `", `
	r.token(t, web, redeeming(code))
	expect(
		session+byAdmin+`"audit": "login_accept", "scope": "read write"`, session+byClient+`"audit": "issue"`,
		session+byClient+`"audit": "reuse", "reason": "a spent authorization code was presented"`,
	)
	r.post(t, "/oauth2/revoke", web, "token="+r.token(t, web, clientCredentials).tokens(t).AccessToken)
	expect(byClient+`"audit": "issue", "subject": "client:web"`, `"audit": "revoke", "actor": "client:web", "sessions": 1`)
	r.admin(t, "DELETE /v1/clients/web", "")
	expect(byAdmin+`"audit": "client_delete"`, byAdmin+`"audit": "revoke", "reason": "the client was deleted"`)

	kid := r.addKey(t, "").ID
	r.admin(t, "DELETE /v1/keys/"+kid, "")
	key := `"actor": "admin-key:1", "kid": "` + kid + `", `
	expect(key+`"audit": "key_create", "algorithm": "ES256"`, key+`"audit": "key_delete"`)

	r.redis.Server.Kill()
	r.admin(t, "DELETE /v1/keys/"+kid, "").requireStoreDown(t)
	r.admin(t, "DELETE /v1/clients/web", "").requireStoreDown(t)
	expect(`"audit": "key_delete", "unconfirmed": true`, byAdmin+`"audit": "client_delete", "unconfirmed": true`)
}

func TestMadeUpClientIDsCannotFloodTheLog(t *testing.T) {
	t.Parallel()
	r := start(t)
	for i := range 100 {
		r.token(t, app{fmt.Sprint("nobody", i), "guess"}, clientCredentials)
	}
	assert.InDelta(t, 25, strings.Count(r.log.String(), "client_refuse"), 24)
}
