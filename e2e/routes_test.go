package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/shared/wire"
)

const siteRoutes = `,
"cookie": "sid",
"allowed_origins": ["https://friend.example"],
"headers": {"x-tenant": "extensions.tenant"},
"routes": [
	{"hosts": ["internal.example", "*.corp.example", "10.0.0.1"], "roles": ["staff"]},
	{"exact": "/healthz", "auth": "none"},
	{"prefix": "/public/secret"},
	{"prefix": "/public", "auth": "none"},
	{"prefix": "/public/too-late"},
	{"prefix": "/admin", "scopes": ["admin"]},
	{"prefix": "/articles", "methods": ["GET"], "auth": "optional"},
	{"prefix": "/wiki", "methods": ["DELETE"], "scopes": ["admin"]},
	{"prefix": "/wiki", "auth": "none"},
	{"prefix": "/optional", "auth": "optional"},
	{"prefix": "/optional-admin", "auth": "optional", "scopes": ["admin"]},
	{"prefix": "/read", "scopes": ["read"]},
	{"prefix": "/write", "scopes": ["read", "write"]},
	{"prefix": "/ops", "roles": ["ops", "équipe, nuit"]},
	{"prefix": "/api", "audience": ["api"]},
	{"prefix": "/corp", "issuers": ["corp"]},
	{"prefix": "/key", "token_header": "X-API-Key"},
	{"prefix": "/key-kept-back", "token_header": "x-api-key", "forward_token": false},
	{"prefix": "/kept-back", "forward_token": false},
	{"prefix": "/ws", "token_query": "access_token"},
	{"prefix": "/events", "auth": "optional", "token_query": "access_token"},
	{"prefix": "/mapped", "headers": {"x-user": "username", "x-auth-session": false, "x-groups": "extensions.org.groups",
		"x-seats": "extensions.org.seats", "x-plan": "plan", "x-audience": "audience"}},
	{"prefix": "/shadow", "mode": "shadow", "scopes": ["admin"]},
	{"prefix": "/shadow-limit", "mode": "shadow", "limits": [{"name": "trial", "per": "subject", "rate": "1/24h"}]},
	{"hosts": ["open.example"], "auth": "none"}
]`

func TestRoutes(t *testing.T) {
	s := newRouteSite(t, siteRoutes)
	t.Run("the first match decides", s.testMatching)
	t.Run("auth says who needs a token", s.testAuthModes)
	t.Run("a cached token is judged anew on each route", s.testClaims)
	t.Run("changed claims hold once the change returns", s.testChanges)
	t.Run("a token header takes the place of Authorization", s.testTokenHeader)
	t.Run("a token in the query goes no further", s.testTokenQuery)
	t.Run("nor does it when the path is spelt otherwise", s.testTokenQueryInOtherSpellings)
	t.Run("credentials can be kept from the upstream", s.testForwardToken)
	t.Run("claims reach the upstream as text", s.testMappedClaims)
	t.Run("no forged identity survives on any route", s.testForgedIdentity)
	t.Run("allowed origins get preflights and can read refusals", s.testCORS)
	t.Run("no spelling gets a weaker policy", s.testSpellings)
	t.Run("ordinary URLs arrive byte for byte", s.testOrdinaryURLs)
	t.Run("shadow mode records and refuses nothing", s.testShadow)
	t.Run("an outage refuses only what needs a check", s.testOutage)
}

func (s *routeSite) testMatching(t *testing.T) {
	alice, staff := asBearer(s.login("alice")), asBearer(s.loginWith(admin.Claims{Subject: "sam", Roles: []string{"staff"}}))
	s.check(t, []routeCase{
		{"200 ", get("/healthz")},
		{"200 ", get("/healthz?verbose=1")},
		{"401 missing", get("/healthz/more")},
		{"401 missing", get("/healthzz")},

		{"200 ", get("/public")},
		{"200 ", get("/public/")},
		{"200 ", get("/public/a/b").by("DELETE")},
		{"401 missing", get("/publications")},
		{"403 scope", get("/admin/users", alice)},
		{"200 alice", get("/administrator", alice)},

		{"401 missing", get("/public/secret/a")},
		{"200 ", get("/public/too-late")},
		{"401 missing", get("/unlisted")},
		{"200 alice", get("/unlisted", alice)},

		{"200 ", get("/articles/1")},
		{"200 ", get("/articles/1").by("HEAD")},
		{"401 missing", get("/articles/1").by("POST")},
		{"200 ", get("/wiki/1").by("PUT")},
		{"403 scope", get("/wiki/1", alice).by("DELETE")},

		{"200 ", get("/unlisted").at("open.example")},
		{"200 ", get("/unlisted").at("OPEN.Example:8443")},
		{"200 ", get("/unlisted").at("open.example.")},
		{"401 missing", get("/unlisted").at("a.open.example")},
		{"401 missing", get("/admin").at("open.example")},
		{"403 role", get("/healthz", alice).at("internal.example")},
		{"403 role", get("/healthz", alice).at("a.b.corp.example")},
		{"200 sam", get("/admin", staff).at("10.0.0.1:80")},
		{"200 ", get("/healthz").at("corp.example")},
		{"200 ", get("/healthz").at("[::1]:8080")},
	})
}

func (s *routeSite) testAuthModes(t *testing.T) {
	live, dead := s.login("alice"), s.revokedToken()
	crossSite := []string{"Cookie: sid=" + live, "Sec-Fetch-Site: cross-site", "Origin: https://other.example"}
	for _, c := range []struct {
		headers            []string
		required, optional string
	}{
		{nil, "401 missing", "200 "},
		{[]string{"Authorization: Basic eDp5"}, "401 missing", "200 "},
		{[]string{asBearer(live)}, "200 alice", "200 alice"},
		{[]string{asBearer(dead)}, "401 revoked", "401 revoked"},
		{[]string{asBearer("junk")}, "401 malformed", "401 malformed"},
		{[]string{asBearer(live), "Authorization: Basic eDp5"}, "200 alice", "200 alice"},
		{[]string{asBearer(live), asBearer(dead)}, "400 conflicting", "400 conflicting"},
		{[]string{"Cookie: sid=" + live}, "200 alice", "200 alice"},
		{[]string{"Cookie: sid=" + dead}, "401 revoked", "200 "},
		{[]string{"Cookie: sid=junk"}, "401 malformed", "200 "},
		{[]string{"Cookie: sid=" + dead + "; sid=" + live}, "200 alice", "200 alice"},
		{[]string{"Cookie: sid=" + s.login("bob") + "; sid=" + live}, "401 ambiguous", "401 ambiguous"},
		{crossSite, "403 cross_site", "200 "},
	} {
		s.check(t, []routeCase{
			{c.required, get("/unlisted", c.headers...).by("POST")},
			{c.optional, get("/optional", c.headers...).by("POST")},
			{"200 ", get("/public", c.headers...).by("POST")},
		})
	}
	s.check(t, []routeCase{{"200 ", get("/optional-admin")}, {"403 scope", get("/optional-admin", asBearer(live))}})
}

func (s *routeSite) testClaims(t *testing.T) {
	as := func(claims admin.Claims) string {
		claims.Subject = "alice"
		return asBearer(s.loginWith(claims))
	}
	reader := as(admin.Claims{Scope: "read writer"})
	s.check(t, []routeCase{{"200 alice", get("/read", reader)}})
	checks := countCalls(t, wire.CheckPath, s.proxies[:]...)
	s.each(t, "403 scope", get("/write", reader), func(r *reply) {
		assert.Equal(t, `Bearer realm="tokengate", error="insufficient_scope", scope="read write"`, r.header.Get("WWW-Authenticate"))
	})
	s.check(t, []routeCase{{"200 alice", get("/read", reader)}})
	assert.Zero(t, checks.Load(), "the token was not cached")

	s.check(t, []routeCase{
		{"200 alice", get("/write", as(admin.Claims{Scope: "write other read"}))},
		{"403 scope", get("/write", as(admin.Claims{Scope: "write"}))},
		{"403 scope", get("/read", as(admin.Claims{Scope: "READ", Roles: []string{"read"}}))},
		{"200 alice", get("/ops", as(admin.Claims{Roles: []string{"user", "ops"}}))},
		{"200 alice", get("/ops", as(admin.Claims{Roles: []string{"équipe, nuit"}}))},
		{"403 role", get("/ops", as(admin.Claims{Roles: []string{"user,ops", "équipe", " nuit"}}))},
		{"403 role", get("/ops", reader)},
		{"200 alice", get("/api", as(admin.Claims{Audience: []string{"api"}}))},
		{"200 alice", get("/api", as(admin.Claims{Audience: []string{"web", "api"}}))},
		{"401 audience", get("/api", as(admin.Claims{Audience: []string{"api2", "web,api"}}))},
		{"401 audience", get("/api", reader)},
		{"401 issuer", get("/corp", reader)},
	})
}

func (s *routeSite) testChanges(t *testing.T) {
	token := asBearer(s.login("carol"))
	for _, step := range []struct {
		change    admin.ChangeRequest
		read, ops string
	}{
		{admin.ChangeRequest{Plan: new("free")}, "403 scope", "403 role"},
		{admin.ChangeRequest{Scope: new("read"), Roles: &[]string{"ops"}}, "200 carol", "200 carol"},
		{admin.ChangeRequest{Roles: &[]string{}}, "200 carol", "403 role"},
		{admin.ChangeRequest{Scope: new("")}, "403 scope", "403 role"},
	} {
		_, err := s.admin().Change(t.Context(), "carol", step.change)
		require.NoError(t, err)
		s.check(t, []routeCase{{step.read, get("/read", token)}, {step.ops, get("/ops", token)}})
	}
}

func (s *routeSite) testCORS(t *testing.T) {
	const friend, stranger, asks = "Origin: https://friend.example", "Origin: https://other.example", "Access-Control-Request-Method: PUT"
	root := asBearer(s.loginWith(admin.Claims{Subject: "root", Scope: "admin"}))
	s.check(t, []routeCase{
		{"200 ", get("/admin", friend, asks).by("OPTIONS")},
		{"200 ", get("/admin", friend, asks, root, "X-Auth-Subject: root").by("OPTIONS")},
		{"401 missing", get("/admin").by("OPTIONS")},
		{"401 missing", get("/admin", friend).by("OPTIONS")},
		{"401 missing", get("/admin", asks).by("OPTIONS")},
		{"401 missing", get("/admin", stranger, asks).by("OPTIONS")},
		{"401 missing", get("/admin", friend, asks)},
		{"401 missing", get("/admin", friend, asks, "X-HTTP-Method-Override: DELETE").by("OPTIONS")},
		{"401 missing", get("/admin?_method=DELETE", friend, asks).by("OPTIONS")},
	})

	expired := s.issue(&admin.IssueRequest{Subject: "alice", AccessTTL: "1s"}).AccessToken
	require.Eventually(t, func() bool { return s.clients[0].send(get("/", asBearer(expired))).Reason == "expired" }, eventually, poll)
	for _, c := range []routeCase{
		{"401 expired", get("/", asBearer(expired))},
		{"401 unknown", get("/", asBearer(forge()))}, // refused after a wait
		{"403 scope", get("/read", root)},
		{"400 ambiguous_route", get("/public/../admin")},
	} {
		s.each(t, c.want, c.request.with(friend), func(r *reply) {
			assert.Equal(t, []string{"https://friend.example"}, r.header.Values("Access-Control-Allow-Origin"))
			assert.Equal(t, "true", r.header.Get("Access-Control-Allow-Credentials"))
			assert.Contains(t, r.header.Get("Access-Control-Expose-Headers"), "www-authenticate")
			assert.Equal(t, "origin", r.header.Get("Vary"))
		})
		s.each(t, c.want, c.request.with(stranger), func(r *reply) { assert.NotContains(t, r.header, "Access-Control-Allow-Origin") })
	}
}

func (s *routeSite) testShadow(t *testing.T) {
	alice, root := asBearer(s.login("alice")), asBearer(s.loginWith(admin.Claims{Subject: "root", Scope: "admin"}))
	require.Equal(t, "200 alice", s.clients[0].send(get("/shadow-limit", alice)).String())
	for _, c := range []struct {
		reason, want string
		request      verbatim
	}{
		{"missing", "200 ", get("/shadow")},
		{"revoked", "200 ", get("/shadow", asBearer(s.revokedToken()))},
		{"conflicting", "200 ", get("/shadow", alice, root)},
		{"scope", "200 alice", get("/shadow", alice)},
		{"rate_limited", "200 alice", get("/shadow-limit", alice)},
	} {
		s.expectShadowed(t, c.want, c.reason, c.request)
	}
	s.expectLogged(t, "200 root", get("/shadow", root), accessLogLine{Path: "/shadow"}, func(*reply) {})
	s.expectLogged(t, "403 scope", get("/admin", alice), accessLogLine{Path: "/admin", Reason: "scope"}, func(*reply) {})
}

func (s *routeSite) testOutage(t *testing.T) {
	unseen := s.login("alice")
	s.inject(cut)
	defer s.heal()
	s.expectShadowed(t, "200 ", "control_unreachable", get("/shadow", asBearer(unseen)))
	s.check(t, []routeCase{
		{"503 control_unreachable", get("/optional", asBearer(unseen))},
		{"503 control_unreachable", get("/optional", "Cookie: sid="+unseen)},
		{"200 ", get("/optional")},
		{"200 ", get("/public", asBearer(unseen))},
	})
}

func TestRoutesAndLimitsWorkTogether(t *testing.T) {
	s := newRouteSite(t, `,
		"issuers": ["local", "corp"],
		"cookie": "sid",
		"limits": [{"name": "api", "per": "subject", "rate": "100/1s", "burst": 200}],
		"routes": [
			{"exact": "/healthz", "auth": "none"},
			{"prefix": "/admin", "scopes": ["admin"]},
			{"hosts": ["partners.example"], "prefix": "/", "token_header": "x-api-key",
			 "limits": [{"name": "plan", "per": "token", "rate": "10/1s", "plans": {"pro": {"rate": "1000/1s"}}}]}
		]`)
	free, pro := s.login("alice"), s.loginWith(admin.Claims{Subject: "bob", Plan: "pro"})
	for _, c := range []struct {
		want, policy string
		request      verbatim
	}{
		{"200 ", "", get("/healthz")},
		{"403 scope", "", get("/admin", asBearer(free))},
		{"200 alice", `"api";q=100;w=1`, get("/", "Cookie: sid="+free)},
		{"401 missing", "", get("/", asBearer(free)).at("partners.example")},
		{"200 alice", `"plan";q=10;w=1`, get("/", "X-API-Key: "+free).at("partners.example")},
		{"200 bob", `"api";q=100;w=1`, get("/", "X-API-Key: "+pro).at("partners.example")},
	} {
		s.each(t, c.want, c.request, func(r *reply) { assert.Equal(t, c.policy, r.header.Get("RateLimit-Policy"), c.request) })
	}
}

func TestRoutesInheritShadowMode(t *testing.T) {
	s := newRouteSite(t, `, "mode": "shadow", "audience": ["api"], "routes": [{"prefix": "/admin", "scopes": ["admin"]}]`)
	s.expectShadowed(t, "200 ", "malformed", get("/", asBearer("junk"), "X-Auth-Subject: root"))
	s.expectShadowed(t, "200 alice", "audience", get("/admin", asBearer(s.login("alice"))))
	s.expectShadowed(t, "200 ", "ambiguous_route", get("/a/../admin", "X-Auth-Subject: root"))
}
