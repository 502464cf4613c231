package controlplane_test

import (
	"bytes"
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/oauth"
	"github.com/tokengate/tokengate/controlplane/provider"
	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

func FuzzJSONBodies(f *testing.F) {
	f.Add(`{"subject": "a", "roles": ["b"], "extensions": {"c": [1.5, null]}, "access_ttl": "1m"}`)
	f.Add(`{"subject": "a", "format": "jwt", "refresh_ttl": "1h", "idle_timeout": "1m", "max_sessions": 2, "on_max_sessions": "refuse"}`)
	f.Add(`{"session_id": "` + token.SessionID{}.String() + `", "wait": false, "reason": "lost"}`)
	f.Add(`{"created_at": "2027-01-02T16:00:00Z", "introspect": true}`)
	f.Add(mobileApp)
	for _, mistakes := range []map[string][]string{badIssues, badRevocations, badChanges, badClients, badAccepts, badRejects, badSecrets, badKeys} {
		for _, field := range slices.Sorted(maps.Keys(mistakes)) {
			f.Add(mistakes[field][0])
		}
	}
	r := start(f)
	f.Fuzz(func(t *testing.T, body string) {
		r.admin(t, "POST /v1/clients", webApp)
		lines := []string{
			"POST /v1/sessions", "PATCH /v1/sessions?subject=a", "POST /v1/inspections", "POST /v1/revocations",
			"POST /v1/clients", "PUT /v1/clients/absent", "POST /v1/clients/absent/secret",
			"POST /v1/logins/" + r.authorize(t, "").challenge(t) + "/accept", "POST /v1/logins/" + r.authorize(t, "").challenge(t) + "/reject",
		}
		if strings.Contains(body, "activate_in") || strings.Contains(body, "algorithm") { // adding a key takes seconds
			lines = append(lines, "POST /v1/keys")
		}
		for _, line := range lines {
			if a := r.admin(t, line, body); a.StatusCode >= http.StatusMultipleChoices {
				require.Less(t, a.StatusCode, http.StatusInternalServerError, line)
				assert.NotEmpty(t, a.problem(t, a.StatusCode).Detail)
			}
		}
	})
}

func FuzzDrawBodies(f *testing.F) {
	f.Add(encoded(f, oneDraw()))
	f.Add(encoded(f, &wire.DrawRequest{
		Limits: []*wire.Limit{
			{Algorithm: wire.Limit_ALGORITHM_WINDOW, Per: wire.Limit_PER_ADDRESS, Count: wire.MaxLimitCount, PeriodMs: 1, HoldMs: wire.MaxHoldMs},
			{Plan: "pro", Count: 1, PeriodMs: wire.MaxLimitPeriodMs, Burst: wire.MaxLimitCount},
		},
		Draws: []*wire.Draw{{Need: 1, Ahead: wire.MaxLimitCount}, {Limit: 1, Need: wire.MaxLimitCount}, {Limit: 1, Key: []byte("{a}")}},
	}))
	for _, spoil := range badDraws {
		request := oneDraw()
		spoil.do(request.Limits[0], request.Draws[0])
		f.Add(encoded(f, request))
	}
	r := start(f)
	f.Fuzz(func(t *testing.T, body string) {
		request, answer := new(wire.DrawRequest), new(wire.DrawResponse)
		if !r.refusesOrAnswers(t, wire.DrawPath, body, request, answer) {
			return
		}
		require.Len(t, answer.Results, len(request.Draws))
		for i, drawn := range answer.Results {
			require.False(t, drawn.Failed)
			assert.GreaterOrEqual(t, min(drawn.Granted, drawn.Remaining, drawn.RetryMs, drawn.ResetMs), int64(0))
			assert.LessOrEqual(t, drawn.Granted, request.Draws[i].Need+request.Draws[i].Ahead)
			assert.Equal(t, drawn.Remaining == 0, drawn.RetryMs > 0)
		}
	})
}

// refusesOrAnswers requires a 4xx problem, or else a body that decodes and an answer.
func (r *replica) refusesOrAnswers(t *testing.T, path, body string, request, answer interface{ UnmarshalVT([]byte) error }) (answered bool) {
	t.Helper()
	a := r.filter(t, path, body)
	if a.StatusCode != http.StatusOK {
		require.Less(t, a.StatusCode, http.StatusInternalServerError, "%s", a.body)
		assert.NotEmpty(t, a.problem(t, a.StatusCode).Detail)
		return false
	}
	require.NoError(t, request.UnmarshalVT([]byte(body)))
	a.message(t, answer)
	return true
}

// An input's $LIVE stands for the one good token, which differs from run to run.
func FuzzCheckBodies(f *testing.F) {
	idp := providertest.New(f)
	r := configure(f)
	r.Issuers = []provider.Config{idp.Config("signed"), idp.IntrospectedConfig("opaque")}
	r.run(f)
	own, err := r.client().Issue(f.Context(), admin.IssueRequest{Subject: "own"})
	require.NoError(f, err)

	forged := token.Token{Expiry: 1 << 47}.String()
	for _, request := range []*wire.CheckRequest{
		{Tokens: []string{"$LIVE", forged, "", "tga_", "a.b.c"}, Phantom: true},
		{Tokens: []string{"$LIVE", "opaque", "e30.e30.", providertest.New(f).JWT(claims{"iss": idp.URL})}, Issuers: []string{"signed", "opaque", "absent"}},
		{Tokens: []string{"opaque", "\xff"}, Issuers: []string{"opaque"}, Pending: [][]byte{{}, bytes.Repeat([]byte{0xff}, 20)}},
		{Tokens: make([]string, wire.MaxBatch+1)},
	} {
		f.Add(encoded(f, request))
	}
	f.Fuzz(func(t *testing.T, body string) {
		if request := new(wire.CheckRequest); request.UnmarshalVT([]byte(body)) == nil && slices.Contains(request.Tokens, "$LIVE") {
			request.Tokens[slices.Index(request.Tokens, "$LIVE")] = own.AccessToken
			body = encoded(t, request)
		}
		for _, path := range []string{wire.CheckPath, wire.RecheckPath} {
			request, answer := new(wire.CheckRequest), new(wire.CheckResponse)
			if !r.refusesOrAnswers(t, path, body, request, answer) {
				continue
			}
			require.Len(t, answer.Results, len(request.Tokens))
			for i, result := range answer.Results {
				assert.Equal(t, request.Tokens[i] == own.AccessToken && len(request.Issuers) == 0, result.Live != nil)
				assert.True(t, result.Live != nil || result.Pending != nil || reason.Named(result.GetRefusal().GetReason()) != reason.None)
			}
		}
	})
}

func FuzzSyncBodies(f *testing.F) {
	cursor := new(store.Cursor).Bytes()
	f.Add("")
	f.Add(encoded(f, &wire.SyncRequest{Cursor: cursor, BloomCursor: cursor[:9]}))
	r := start(f)
	f.Fuzz(func(t *testing.T, body string) {
		if answer := new(wire.SyncResponse); r.refusesOrAnswers(t, wire.SyncPath, body, new(wire.SyncRequest), answer) {
			assert.True(t, answer.Restart, "no input can hold a real cursor")
			assert.False(t, r.sync(t, answer.Cursor, nil).Restart)
		}
	})
}

// An input is laid over a real cursor by exclusive or, so that most of it still matches the log.
// Whatever comes of it, the revocation that followed must not be passed over.
func FuzzCursors(f *testing.F) {
	f.Add([]byte{}, uint8(0), false)
	f.Add([]byte{1}, uint8(1), true)
	f.Add([]byte{1}, uint8(2), false)
	f.Add(bytes.Repeat([]byte{0xff}, 10), uint8(8), false)
	r := start(f)
	f.Fuzz(func(t *testing.T, damage []byte, at uint8, ofBloom bool) {
		sound := r.sync(t, nil, nil).Cursor
		issued := r.issue(t, `{"subject": "alice"}`)
		r.revoke(t, `{"session_id": "`+issued.SessionID+`", "wait": false}`)
		damaged := slices.Clone(sound)
		for i, b := range damage {
			damaged[(int(at)+i)%len(damaged)] ^= b
		}
		if ofBloom {
			if delta := r.sync(t, sound, damaged).Bloom; delta != nil {
				assert.Contains(t, delta.Fingerprints, token.DigestOf(issued.AccessToken).Fingerprint())
			}
		} else if answer := r.sync(t, damaged, nil); !answer.Restart {
			assert.Len(t, answer.Events, 1)
		}
	})
}

// No input holds the client's secret or a real token, so none may get anything.
func FuzzOAuthRequests(f *testing.F) {
	for _, form := range []string{clientCredentials + "&client_id=web", refreshing("tgr_a"), redeeming("tgc_a") + "&client_id=mobile", "token=a&token=b", "%"} {
		f.Add(form, "", "")
	}
	f.Add(clientCredentials, "Basic ", "web:")
	f.Add("token=a", "basic ", "mobile:")
	f.Add("token=a", "Basic !", "%zz:+")
	f.Add("client_id=mobile&response_type=code&redirect_uri=http://127.0.0.1:1/done&state=%00", "Bearer ", "a")
	r := start(f)
	f.Fuzz(func(t *testing.T, form, scheme, credentials string) {
		r.admin(t, "POST /v1/clients", webApp)
		r.admin(t, "POST /v1/clients", mobileApp)
		authorization := scheme + base64.StdEncoding.EncodeToString([]byte(credentials))
		if strings.ContainsFunc(scheme, unicode.IsControl) || len(form)+len(authorization) > 8<<10 {
			t.Skip("net/http would refuse it")
		}
		for _, path := range []string{"/oauth2/token", "/oauth2/introspect", "/oauth2/revoke"} {
			request := r.formRequest(t, path, form)
			request.Header.Set("Authorization", authorization)
			if a := r.send(t, request); path != "/oauth2/revoke" || a.StatusCode != http.StatusOK {
				require.Contains(t, []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusTooManyRequests}, a.StatusCode, path)
				assert.Regexp(t, errorText, decoded[oauth.Error](t, a, a.StatusCode).Description)
			}
		}
		if !strings.ContainsFunc(form, func(r rune) bool { return r <= ' ' || r > '~' || r == '#' }) {
			a := r.call(t, r.Listen, "GET /oauth2/authorize?"+form, "", "")
			require.Contains(t, []int{http.StatusFound, http.StatusBadRequest}, a.StatusCode)
			assert.Regexp(t, `^($|https://(auth|app)\.example/|com\.example\.app:/done\?|http://127\.0\.0\.1(:\d+)?/done\?)`, a.Header.Get("Location"))
		}
	})
}
