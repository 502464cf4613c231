package controlplane_test

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/httpapi"
)

func TestAListShowsTheClaimsAsIssued(t *testing.T) {
	t.Parallel()
	r := start(t)
	issued := r.issue(t, "\uFEFF"+`{"subject": "Zoë & co", "username": "zoe", "client_id": "web", "scope": " read  write", "roles": ["a", "b"],
		"audience": ["api"], "device": "phone", "name": "Zoë", "plan": "pro", "extensions": {"n": 12345678901234567890},
		"format": "opaque", "access_ttl": "1h"}`)
	assert.Equal(t, "Bearer", issued.TokenType)
	assert.EqualValues(t, 3600, issued.ExpiresIn)

	page := r.list(t, "subject=Zo%C3%AB+%26+co")
	require.Len(t, page.Sessions, 1)
	at := page.Sessions[0].IssuedAt
	assert.Equal(t, admin.SessionPage{Total: new(1), Sessions: []admin.Session{{
		SessionID: issued.SessionID, Format: "opaque",
		Subject: "Zoë & co", Username: "zoe", ClientID: "web", Scope: "read write", Roles: []string{"a", "b"},
		Audience: []string{"api"}, Device: "phone", Name: "Zoë", Plan: "pro", Extensions: jsontext.Value(`{"n":12345678901234567890}`),
		IssuedAt: at, ExpiresAt: at.Add(time.Hour),
	}}}, page)
	assert.JSONEq(t, `{"sessions": [], "next": "", "total": 0}`, string(r.admin(t, "GET /v1/sessions?subject=nobody", "").body))
}

func TestPagesCoverASubjectsOrAClientsLiveSessions(t *testing.T) {
	t.Parallel()
	r := start(t)
	want := map[string][]string{}
	for i := range 340 {
		subject, client := fmt.Sprint("user", i), []string{"web", "app"}[i%2]
		if i < 40 {
			subject = "alice"
		}
		id := r.issue(t, fmt.Sprintf(`{"subject": %q, "client_id": %q}`, subject, client)).SessionID
		if i%10 == 0 {
			require.Equal(t, http.StatusOK, r.admin(t, "POST /v1/revocations", fmt.Sprintf(`{"session_id": %q, "wait": false}`, id)).StatusCode)
			continue
		}
		for _, query := range []string{"subject=" + subject, "client_id=" + client} {
			want[query] = append(want[query], id)
		}
	}
	for _, query := range []string{"subject=alice", "client_id=web"} {
		var got []string
		pages := 0
		for next := ""; pages == 0 || next != ""; pages++ {
			page := r.list(t, query+"&limit=7&cursor="+next)
			for _, session := range page.Sessions {
				got = append(got, session.SessionID)
			}
			next = page.Next
		}
		assert.ElementsMatch(t, want[query], got, query)
		assert.Greater(t, pages, 1, query)
	}
}

func TestEachKindOfRevocationEndsItsTargetAndWaits(t *testing.T) {
	t.Parallel()
	r := configure(t)
	r.Lease = 100 * time.Millisecond
	r.run(t)
	bystander := r.issue(t, `{"subject": "bob"}`)
	for _, naming := range []func(admin.Issued) admin.RevokeRequest{
		func(i admin.Issued) admin.RevokeRequest { return admin.RevokeRequest{Token: i.AccessToken + "\n"} },
		func(i admin.Issued) admin.RevokeRequest {
			return admin.RevokeRequest{SessionID: strings.ToUpper(i.SessionID)}
		},
		func(admin.Issued) admin.RevokeRequest { return admin.RevokeRequest{Subject: "alice", Wait: new(true)} },
	} {
		issued, err := r.client().Issue(t.Context(), admin.IssueRequest{Subject: "alice"})
		require.NoError(t, err)
		started := time.Now()
		revocation, err := r.client().Revoke(t.Context(), naming(issued))
		require.NoError(t, err)
		assert.Greater(t, time.Since(started), r.Lease)
		assert.Equal(t, new(1), revocation.Revoked)
		assert.Equal(t, "revoked", r.check(t, issued.AccessToken).GetRefusal().GetReason())
	}
	assert.NotNil(t, r.check(t, bystander.AccessToken).Live)
}

func TestARevokeThatDoesNotWaitSaysWhenItWillHold(t *testing.T) {
	t.Parallel()
	r := configure(t)
	r.Lease = time.Hour // a call that waited would never be answered
	r.run(t)
	issued, started := r.issue(t, `{"subject": "alice"}`), time.Now()

	revocation := decoded[admin.Revocation](t, r.admin(t, "POST /v1/revocations", `{"subject": "alice", "wait": false}`), http.StatusOK)
	assert.Greater(t, revocation.EffectiveAt.Sub(started), r.Lease)
	assert.Equal(t, "revoked", r.check(t, issued.AccessToken).GetRefusal().GetReason())
}

func TestTheClientReturnsARefusalAsAProblem(t *testing.T) {
	t.Parallel()
	_, err := start(t).client().Issue(t.Context(), admin.IssueRequest{})
	p, ok := errors.AsType[*httpapi.Problem](err)
	require.True(t, ok, err)
	assert.Equal(t, "subject", p.Field)
	assert.EqualError(t, err, `"subject" is required`)
}
