package controlplane_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tokengate/tokengate/shared/wire"
)

func TestEachKeyOpensOnlyItsOwnCalls(t *testing.T) {
	t.Parallel()
	r := start(t)
	admins, logins, filters := []string{adminKey, oldAdminKey}, []string{adminKey, oldAdminKey, sessionKey}, []string{filterKey}
	web, issued := r.register(t, webApp), r.issue(t, `{"subject": "b"}`)
	pendingKey := r.addKey(t, "").ID
	for _, call := range []struct {
		address, line, body string
		openedBy            []string
	}{
		{r.AdminListen, "POST /v1/sessions", `{"subject": "a"}`, logins},
		{r.AdminListen, "POST /v1/revocations", `{"subject": "a"}`, logins},
		{r.AdminListen, "GET /v1/sessions?subject=a", "", logins},
		{r.AdminListen, "GET /v1/sessions?client_id=a", "", admins},
		{r.AdminListen, "GET /v1/sessions?subject=client:web", "", admins},
		{r.AdminListen, "PATCH /v1/sessions?subject=a", `{"plan": "pro"}`, logins},
		{r.AdminListen, "PATCH /v1/sessions?subject=client:web", `{"scope": "admin"}`, admins},
		{r.AdminListen, "POST /v1/inspections", `{"token": "` + issued.AccessToken + `"}`, logins},
		{r.AdminListen, "POST /v1/revocations", `{"token": "` + issued.AccessToken + `"}`, logins},
		{r.AdminListen, "POST /v1/revocations", `{"session_id": "` + issued.SessionID + `"}`, logins},
		{r.AdminListen, "POST /v1/revocations", `{"subject": "c", "client_id": "web", "block_for": "1h"}`, logins},
		{r.AdminListen, "POST /v1/revocations", `{"subject": "client:web"}`, admins},
		{r.AdminListen, "POST /v1/revocations", `{"client_id": "web"}`, admins},
		{r.AdminListen, "POST /v1/revocations", `{"all": true}`, admins},
		{r.AdminListen, "DELETE /v1/blocks?subject=c", "", admins},
		{r.AdminListen, "GET /v1/logins/" + r.challenge(t, web), "", logins},
		{r.AdminListen, "POST /v1/logins/" + r.challenge(t, web) + "/accept", `{"subject": "a"}`, logins},
		{r.AdminListen, "POST /v1/logins/" + r.challenge(t, web) + "/reject", "", logins},
		{r.AdminListen, "POST /v1/clients", machine, admins},
		{r.AdminListen, "GET /v1/clients", "", admins},
		{r.AdminListen, "GET /v1/clients/web", "", admins},
		{r.AdminListen, "PUT /v1/clients/web", webApp, admins},
		{r.AdminListen, "POST /v1/clients/web/secret", "", admins},
		{r.AdminListen, "DELETE /v1/clients/web", "", admins},
		{r.AdminListen, "GET /v1/revocations", "", admins},
		{r.AdminListen, "GET /v1/activity", "", admins},
		{r.AdminListen, "POST /v1/sweeps", "", admins},
		{r.AdminListen, "GET /v1/sweeps/latest", "", admins},
		{r.AdminListen, "POST /v1/checkups", "", admins},
		{r.AdminListen, "GET /v1/keys", "", admins},
		{r.AdminListen, "POST /v1/keys", "", admins},
		{r.AdminListen, "DELETE /v1/keys/" + pendingKey, "", admins},
		{r.FilterListen, "POST " + wire.SyncPath, "", filters},
		{r.FilterListen, "POST " + wire.CheckPath, "", filters},
		{r.FilterListen, "POST " + wire.RecheckPath, "", filters},
		{r.FilterListen, "POST " + wire.DrawPath, "", filters},
		{r.FilterListen, "POST " + wire.SnapshotPath, "", filters},
	} {
		before := r.stored(t)
		for _, key := range []string{"", adminKey[1:], secret, web.secret, issued.AccessToken, adminKey, oldAdminKey, sessionKey, filterKey} {
			if slices.Contains(call.openedBy, key) {
				continue
			}
			a := r.call(t, call.address, call.line, key, call.body)
			if key == sessionKey && call.address == r.AdminListen {
				a.problem(t, http.StatusForbidden)
				continue
			}
			a.problem(t, http.StatusUnauthorized)
			assert.Equal(t, "Bearer", a.Header.Get("WWW-Authenticate"))
			assert.Equal(t, call.address == r.FilterListen, a.Header.Get(wire.ReasonHeader) == "filter_key_rejected")
		}
		assert.Equal(t, before, r.stored(t), call.line)

		// Some calls succeed only once, so the weakest key goes first.
		expected := []int{http.StatusOK, http.StatusCreated, http.StatusNoContent}
		for _, key := range slices.Backward(call.openedBy) {
			assert.Contains(t, expected, r.call(t, call.address, call.line, key, call.body).StatusCode, "%s with %q", call.line, key)
			expected = append(expected, http.StatusNotFound, http.StatusConflict)
		}
		r.call(t, r.Listen, call.line, call.openedBy[0], call.body).problem(t, http.StatusNotFound)
	}
	r.call(t, r.Listen, "GET /metrics", "", "").problem(t, http.StatusNotFound)
}
