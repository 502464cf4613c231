package controlplane_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

// The mistakes go by the field that the answer must name, or "" for none.
var (
	badIssues = map[string][]string{
		"": {``, `[]`, `"alice"`, `subject=alice`, `{"subject": "a"} {}`, `{"subject": "a",}`, "\xff\xfe{\x00}\x00"},
		"subject": {
			`{}`, `null`, `{"subject": " "}`, `{"subject": 7}`, `{"subject": ["a"]}`, `{"subject": "a\r\nx-admin: 1"}`, `{"subject": "client:a"}`,
			`{"subject": "a", "subject": "b"}`, `{"subject": "\ud800"}`, "{\"subject\": \"Zo\xeb\"}", `{"subject": "a`,
		},
		"Subject":         {`{"Subject": "a"}`},
		"role":            {`{"subject": "a", "role": "admin"}`},
		"device":          {`{"subject": "a", "device": "\u0000"}`},
		"scope":           {`{"subject": "a", "scope": ["read"]}`, `{"subject": "a", "scope": "a\"b"}`, `{"subject": "a", "scope": "a\u00a0b"}`},
		"roles":           {`{"subject": "a", "roles": "admin"}`, `{"subject": "a", "roles": [1]}`, `{"subject": "a", "roles": [null]}`},
		"audience":        {`{"subject": "a", "audience": [""]}`, `{"subject": "a", "audience": {}}`},
		"extensions":      {`{"subject": "a", "extensions": []}`, `{"subject": "a", "extensions": {"k": 1, "k": 2}}`},
		"client_id":       {`{"subject": "a", "client_id": "tokengate", "refresh_ttl": "1h"}`},
		"format":          {`{"subject": "a", "format": "paseto"}`, `{"subject": "a", "format": "JWT"}`, `{"subject": "a", "cookie_name": "sid"}`},
		"algorithm":       {`{"subject": "a", "algorithm": "RS256"}`, `{"subject": "a", "format": "jwt", "algorithm": "none"}`},
		"refresh_ttl":     {`{"subject": "a", "refresh_ttl": "0s"}`, `{"subject": "a", "format": "cookie", "refresh_ttl": "1h"}`},
		"idle_timeout":    {`{"subject": "a", "idle_timeout": "999ms"}`, `{"subject": "a", "idle_timeout": 60}`},
		"max_sessions":    {`{"subject": "a", "max_sessions": -1}`, `{"subject": "a", "max_sessions": 1.5}`, `{"subject": "a", "max_sessions": "1"}`},
		"on_max_sessions": {`{"subject": "a", "on_max_sessions": "kick"}`, `{"subject": "a", "max_sessions": 1, "on_max_sessions": "drop"}`},
		"cookie_name":     {`{"subject": "a", "format": "cookie", "cookie_name": "a; Domain=b"}`},
		"cookie_domain": {
			`{"subject": "a", "format": "cookie", "cookie_domain": "a.example; Path=/b"}`,
			`{"subject": "a", "format": "cookie", "cookie_name": "__Host-sid", "cookie_domain": "a.example"}`,
		},
		"access_ttl": {
			`{"subject": "a", "access_ttl": 900}`, `{"subject": "a", "access_ttl": "900"}`, `{"subject": "a", "access_ttl": "7d"}`,
			`{"subject": "a", "access_ttl": "0s"}`, `{"subject": "a", "access_ttl": "-1h"}`, `{"subject": "a", "access_ttl": "1000000h"}`,
			`{"subject": "a", "format": "jwt", "access_ttl": "999ms"}`, `{"subject": "a", "format": "jwt", "access_ttl": "24h1s"}`,
		},
	}
	badRevocations = map[string][]string{
		"": {`{}`, `{"subject": ""}`, `{"subject": "a", "session_id": "b"}`, `{"subject": "a", "token": "b"}`, `{"all": false}`, `{"all": true, "client_id": "web"}`},
		"subject": {
			`{"subject": "", "client_id": "web"}`, `{"subject": " ", "client_id": "web"}`, `{"subject": null, "client_id": "web"}`,
			`{"client_id": "web", "device": "phone"}`, `{"all": true, "block_for": "1h"}`,
		},
		"device":    {`{"subject": "a", "device": ""}`, `{"subject": "a", "device": " "}`, `{"subject": "a", "device": null}`, `{"subject": "a", "device": "phone\r"}`},
		"client_id": {`{"subject": "a", "client_id": ""}`, `{"subject": "a", "client_id": null}`, `{"client_id": " "}`, `{"client_id": "web\n"}`},
		"except_session_id": {
			`{"subject": "a", "except_session_id": ""}`, `{"subject": "a", "except_session_id": null}`, `{"subject": "a", "except_session_id": "abc"}`,
			`{"subject": "a", "except_session_id": "` + token.SessionID{Subject: token.TagOf("b")}.String() + `"}`,
		},
		"block_for":  {`{"subject": "a", "block_for": ""}`, `{"subject": "a", "block_for": "0s"}`, `{"subject": "a", "block_for": "ever"}`},
		"all":        {`{"all": "true"}`},
		"token":      {`{"token": "tga_junk"}`, `{"token": "` + token.Token{}.String()[:75] + `"}`},
		"session_id": {`{"session_id": "abc"}`, `{"session_id": 1}`},
		"devise":     {`{"subject": "a", "devise": "phone"}`},
		"wait":       {`{"subject": "a", "wait": "false"}`},
		"reason":     {`{"subject": "a", "reason": "` + strings.Repeat("r", 513) + `"}`},
	}
	badChanges = map[string][]string{
		"":        {``, `{}`, `{"reason": "no change"}`},
		"roles":   {`{"roles": "admin"}`, `{"roles": [""]}`, `{"roles": ["a\n"]}`, `{"roles": null, "plan": "free"}`},
		"scope":   {`{"scope": ["read"]}`, `{"scope": "a\\b"}`, `{"scope": null, "plan": "free"}`},
		"plan":    {`{"plan": 1}`, `{"plan": "\t"}`},
		"subject": {`{"subject": "b", "plan": "free"}`},
		"reason":  {`{"plan": "free", "reason": "` + strings.Repeat("r", 513) + `"}`},
	}
	badClients = map[string][]string{
		"client_id": {
			`{"introspect": true, "client_id": ""}`, `{"introspect": true, "client_id": "tokengate"}`, `{"introspect": true, "client_id": "c "}`,
			`{"introspect": true, "client_id": ".."}`, `{"introspect": true, "client_id": "c\u0000"}`, `{"introspect": true, "client_id": "` + strings.Repeat("c", 256) + `"}`,
		},
		"grant_types": {`{"client_id": "web"}`, `{"client_id": "web", "grant_types": ["password"]}`, `{"client_id": "web", "grant_types": "refresh_token"}`},
		"public":      {`{"client_id": "web", "public": true, "introspect": true}`, `{"client_id": "web", "public": true, "grant_types": ["client_credentials"]}`},
		"redirect_uris": {
			`{"client_id": "web", "grant_types": ["authorization_code"]}`, `{"client_id": "web", "introspect": true, "redirect_uris": ["http://app.example/"]}`,
			`{"client_id": "web", "introspect": true, "redirect_uris": ["app:/` + strings.Repeat("p", 1020) + `"]}`,
			`{"client_id": "web", "introspect": true, "redirect_uris": [` + strings.Repeat(`"app:/", `, 32) + `"app:/"]}`,
		},
		"scope":         {`{"client_id": "web", "introspect": true, "scope": "a\"b"}`},
		"format":        {`{"client_id": "web", "introspect": true, "format": "cookie"}`},
		"refresh_ttl":   {`{"client_id": "web", "grant_types": ["client_credentials"], "refresh_ttl": "1h"}`},
		"client_secret": {`{"client_id": "web", "introspect": true, "client_secret": "chosen"}`},
	}
	badAccepts = map[string][]string{
		"subject":     {`{}`, `{"subject": "client:web"}`},
		"client_id":   {`{"subject": "a", "client_id": "other"}`},
		"scope":       {`{"subject": "a", "scope": "read admin"}`, `{"subject": "a", "scope": ["read"]}`},
		"format":      {`{"subject": "a", "format": "cookie"}`},
		"cookie_name": {`{"subject": "a", "cookie_name": "sid"}`},
	}
	badRejects = map[string][]string{
		"error":             {`{"error": "a\"b"}`, `{"error": 1}`},
		"error_description": {`{"error_description": "refusé"}`, `{"error_description": "` + strings.Repeat("d", 513) + `"}`},
	}
	badSecrets     = map[string][]string{"overlap": {`{"overlap": "-1s"}`, `{"overlap": 0}`}}
	badKeys        = map[string][]string{"algorithm": {`{"algorithm": "HS256"}`}, "activate_in": {`{"activate_in": "-1s"}`, `{"activate_in": "now"}`}}
	badInspections = map[string][]string{"token": {`{}`, `{"token": " "}`, `{"token": 1}`}}
	badSubjects    = map[string][]string{"subject": {"", "subject=", "subject=a%0D", "subject=a&subject=b"}, "device": {"subject=a&device=phone"}}
	badQueries     = map[string][]string{
		"":        {"", "subject=a&client_id=b", "subject=%zz"},
		"subject": {"subject=a&subject=b"},
		"user":    {"user=a"},
		"limit":   {"subject=a&limit=0", "subject=a&limit=1001", "subject=a&limit=ten"},
		"cursor":  {"subject=a&cursor=12", "subject=a&cursor=junk", "client_id=a&cursor=junk"},
	}
)

func TestAMalformedCallGetsA400ThatNamesTheFieldAndChangesNothing(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.issue(t, `{"subject": "a", "client_id": "web"}`)
	login := "POST /v1/logins/" + r.challenge(t, r.register(t, webApp))
	before := r.stored(t)

	refuses := func(mistakes map[string][]string, send func(string) answer) {
		for field, inputs := range mistakes {
			for _, input := range inputs {
				a := send(input)
				if !assert.Equal(t, http.StatusBadRequest, a.StatusCode, input) {
					continue
				}
				p := a.problem(t, http.StatusBadRequest)
				assert.Equal(t, field, p.Field, input)
				assert.Contains(t, p.Detail, field, input)
				assert.NotEmpty(t, p.Detail, input)
			}
		}
	}
	for line, mistakes := range map[string]map[string][]string{
		"POST /v1/sessions": badIssues, "PATCH /v1/sessions?subject=a": badChanges, "POST /v1/revocations": badRevocations, "POST /v1/inspections": badInspections,
		"POST /v1/clients": badClients, "PUT /v1/clients/web": badClients, "POST /v1/clients/web/secret": badSecrets, "POST /v1/keys": badKeys,
		login + "/accept": badAccepts, login + "/reject": badRejects,
	} {
		refuses(mistakes, func(body string) answer { return r.admin(t, line, body) })
	}
	refuses(badSubjects, func(query string) answer { return r.admin(t, "PATCH /v1/sessions?"+query, `{"plan": "free"}`) })
	refuses(badSubjects, func(query string) answer { return r.admin(t, "DELETE /v1/blocks?"+query, "") })
	refuses(map[string][]string{"cursor": {"junk", "-1"}}, func(cursor string) answer { return r.admin(t, "GET /v1/clients?cursor="+cursor, "") })
	refuses(badQueries, func(query string) answer { return r.admin(t, "GET /v1/sessions?"+query, "") })
	for _, path := range []string{wire.SyncPath, wire.CheckPath} {
		assert.Contains(t, r.filter(t, path, "\x0a\x7f").problem(t, http.StatusBadRequest).Detail, "protobuf")
	}
	assert.Equal(t, before, r.stored(t))
}

func TestAnUnknownRouteGetsAProblemDocument(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.admin(t, "GET /nowhere", "").problem(t, http.StatusNotFound)
	wrongMethod := r.admin(t, "GET /v1/inspections", "")
	wrongMethod.problem(t, http.StatusMethodNotAllowed)
	assert.Contains(t, wrongMethod.Header.Get("Allow"), "POST")
}

func TestTooManyClaimsOrTokensGetA413(t *testing.T) {
	t.Parallel()
	r := start(t)
	withName := func(length int) string { return `{"subject": "a", "name": "` + strings.Repeat("n", length) + `"}` }
	r.issue(t, withName(2000))
	r.issue(t, withName(1))
	before := r.stored(t)
	r.admin(t, "PATCH /v1/sessions?subject=a", `{"plan": "`+strings.Repeat("p", 100)+`"}`).problem(t, http.StatusRequestEntityTooLarge)
	assert.Equal(t, "name", r.admin(t, "POST /v1/sessions", withName(2048)).problem(t, http.StatusRequestEntityTooLarge).Field)
	assert.Equal(t, before, r.stored(t))

	batch := slices.Repeat([]string{strings.Repeat("t", 8<<10)}, wire.MaxBatch)
	assert.Equal(t, http.StatusOK, r.filter(t, wire.CheckPath, checkOf(t, batch...)).StatusCode)
	r.filter(t, wire.CheckPath, checkOf(t, append(batch, "t")...)).problem(t, http.StatusRequestEntityTooLarge)
}

// No request here is ever finished, so any answer came without waiting for the rest.
func TestAnOversizedBodyGetsA413BeforeItHasArrived(t *testing.T) {
	t.Parallel()
	r := start(t)
	const over = 65 << 10
	for name, framing := range map[string]string{
		"a little over": fmt.Sprintf("Content-Length: %d\r\n\r\n", over),
		"far over":      "Content-Length: 1000000000\r\n\r\n",
		"no length":     fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", over, strings.Repeat(" ", over)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, to := range []struct{ address, path, key string }{
				{r.AdminListen, "/v1/sessions", adminKey}, {r.AdminListen, "/v1/revocations", adminKey}, {r.FilterListen, wire.SyncPath, filterKey},
			} {
				request := fmt.Sprintf("POST %s HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer %s\r\n%s", to.path, to.key, framing)
				assert.Contains(t, sendRaw(t, to.address, request).problem(t, http.StatusRequestEntityTooLarge).Detail, "limit of")
			}
		})
	}
}

func sendRaw(t *testing.T, address, request string) answer {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(conn, request)
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	return answerOf(t, response)
}
