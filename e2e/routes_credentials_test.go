package e2e

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/shared/wire"
)

func (s *routeSite) testTokenHeader(t *testing.T) {
	alice, bob := s.login("alice"), s.login("bob")
	key := "X-API-Key: " + alice
	s.check(t, []routeCase{
		{"200 alice", get("/key", key)},
		{"200 alice", get("/key", "x-api-key: bearer "+alice)},
		{"200 alice", get("/key", key, key)},
		{"200 alice", get("/key", key+" , Bearer "+alice)},
		{"200 alice", get("/key", key, asBearer(alice))},
		{"400 conflicting", get("/key", key, "X-API-Key: "+bob)},
		{"400 conflicting", get("/key", key+","+bob)},
		{"400 conflicting", get("/key", key, asBearer(bob))},
		{"401 missing", get("/key", "X-API-Key: ")},
		{"401 missing", get("/key", "X_API_Key: "+alice)},
		{"401 missing", get("/key", asBearer(alice))},
		{"401 missing", get("/key", "Cookie: sid="+alice)},
		{"401 missing", get("/unlisted", key)},
	})

	// Only the checked token may arrive under a name that a server reads as the header's.
	request := get("/key", key, "X_API_Key: "+bob, "x.api-key: "+bob, asBearer("another-party")).by("POST")
	request.trailers = []string{"X-API-Key: " + bob}
	s.each(t, "200 alice", request, func(r *reply) {
		assert.Equal(t, []string{alice}, r.Headers["x-api-key"])
		assert.Equal(t, []string{"Bearer another-party"}, r.Headers["authorization"])
		assert.False(t, r.mentions(bob), r.Echoed)
	})
}

// The route that names the parameter is not the one that decides these.
func (s *routeSite) testTokenQueryInOtherSpellings(t *testing.T) {
	query := "?access_token=" + s.login("alice")
	s.expectLogged(t, "400 ambiguous_route", get("/ws/100%"+query), accessLogLine{Path: "/ws/100%", Reason: "ambiguous_route"}, func(*reply) {})
	s.expectLogged(t, "401 missing", get("/events.json"+query), accessLogLine{Path: "/events.json", Reason: "missing"}, func(*reply) {})
}

// mentions reports whether the upstream got the text in any part of the request.
func (r *reply) mentions(text string) bool {
	all := []string{r.Path}
	for _, fields := range []map[string][]string{r.Headers, r.Trailers} {
		for _, values := range fields {
			all = append(all, values...)
		}
	}
	return slices.ContainsFunc(all, func(value string) bool { return strings.Contains(value, text) })
}

func (s *routeSite) testTokenQuery(t *testing.T) {
	alice, bob, dead := s.login("alice"), s.login("bob"), s.revokedToken()
	for _, c := range []struct {
		want, reason, left string
		request            verbatim
	}{
		{"200 alice", "", "/ws?room=1", get("/ws?access_token=" + alice + "&room=1")}, // waits for a check
		{"200 alice", "", "/ws", get("/ws?access_token="+alice, asBearer(alice))},
		{"200 alice", "", "/ws/a?b=%2f+&&c&my_access_token=1", get("/ws/a?b=%2f+&access%5Ftoken=" + alice + "&&c&my_access_token=1&access_token=" + alice)},
		{"400 conflicting", "conflicting", "/ws", get("/ws?access_token=" + alice + "&access_token=" + bob)},
		{"400 conflicting", "conflicting", "/ws", get("/ws?access_token="+alice, asBearer(bob))},
		{"401 revoked", "revoked", "/ws?room=1", get("/ws?room=1&access_token=" + dead)},
	} {
		s.expectLogged(t, c.want, c.request, accessLogLine{Path: c.left, Reason: c.reason}, func(r *reply) {
			if c.reason == "" {
				assert.Equal(t, c.left, r.Path)
				assert.Equal(t, c.request.headers != nil, r.mentions(alice), r.Echoed)
			}
		})
	}
	s.check(t, []routeCase{
		{"401 missing", get("/unlisted?access_token=" + alice)},
		{"401 missing", get("/ws?access_token=")},
		{"200 alice", get("/ws?room=1", asBearer(alice))},
	})

	// A client that leaves while it waits is logged with no verdict.
	for _, p := range s.proxies {
		checks, mark := p.relay.hold(wire.CheckPath), rand.Text()
		conn := dial(t, p)
		_, err := conn.Write([]byte("GET /ws?access_token=" + s.login("alice") + "&room=1 HTTP/1.1\r\nHost: app.example\r\nX-Mark: " + mark + "\r\n\r\n"))
		require.NoError(t, err)
		require.Eventually(t, func() bool { return checks.held.Load() > 0 }, eventually, poll)
		conn.Close()
		assert.Equal(t, "/ws?room=1", p.awaitLogged(t, mark, 1)[0].Path)
		checks.release()
		p.relay.heal()
	}
}

func (s *routeSite) testForwardToken(t *testing.T) {
	alice := s.login("alice")
	for _, c := range []struct {
		request      verbatim
		name, leaves string
	}{
		{get("/kept-back", asBearer(alice), "Cookie: a=1; sid="+alice), "cookie", "a=1"},
		{get("/kept-back", "Cookie: sid="+alice), "cookie", ""},
		{get("/key-kept-back", "X-API-Key: "+alice, "X-API-Key: "+alice, asBearer(alice)), "authorization", ""},
		{get("/key-kept-back", "X-API-Key: "+alice, "Authorization: Basic eDp5"), "authorization", "Basic eDp5"},
	} {
		s.each(t, "200 alice", c.request, func(r *reply) {
			assert.False(t, r.mentions(alice), r.Echoed)
			assert.Equal(t, c.leaves, strings.Join(r.Headers[c.name], "|"))
		})
	}
	s.each(t, "200 alice", get("/unlisted", asBearer(alice)), func(r *reply) { assert.True(t, r.mentions(alice)) })
}

// claimHeaders picks out the headers that siteRoutes gives a claim, in any spelling.
func claimHeaders(fields map[string][]string) map[string]string {
	found := map[string]string{}
	for name, values := range fields {
		if name[0] == 'x' && !strings.HasPrefix(name, "x-envoy-") && !strings.HasPrefix(name, "x-forwarded-") && name != "x-request-id" {
			found[name] = strings.Join(values, "|")
		}
	}
	return found
}

func (s *routeSite) testMappedClaims(t *testing.T) {
	issued := s.issue(&admin.IssueRequest{
		Subject: "alice", Username: "Zoë, 100%", Plan: "pro", Audience: []string{"a,b", "c"},
		Extensions: []byte(`{"tenant": "a,b\r\nx-auth-roles: admin ", "org": {"groups": ["東京", "x,y"], "seats": 12}}`)})
	const tenant = "a%2Cb%0D%0Ax-auth-roles: admin%20"
	for target, want := range map[string]map[string]string{
		"/unlisted": {"x-auth-subject": "alice", "x-auth-session": issued.SessionID, "x-tenant": tenant},
		"/mapped": {
			"x-auth-subject": "alice", "x-tenant": tenant, "x-user": "Zo%C3%AB, 100%25", "x-plan": "pro",
			"x-audience": "a%2Cb,c", "x-groups": "%E6%9D%B1%E4%BA%AC,x%2Cy", "x-seats": "12",
		},
	} {
		s.each(t, "200 alice", get(target, asBearer(issued.AccessToken)), func(r *reply) { assert.Equal(t, want, claimHeaders(r.Headers)) })
	}
	s.each(t, "200 bob", get("/mapped", asBearer(s.login("bob"))), func(r *reply) {
		assert.Equal(t, map[string]string{"x-auth-subject": "bob"}, claimHeaders(r.Headers))
	})
}

func (s *routeSite) testForgedIdentity(t *testing.T) {
	var forged []string
	for name := range strings.FieldsSeq(`X-Auth-Subject X-Auth-Subject x-auth-roles X-AUTH-SESSION X-Auth-Issuer x_auth_subject x.auth_scope
		X-Tenant x_tenant X-User X_User x.groups X-Plan`) {
		forged = append(forged, name+": forged")
	}
	for _, c := range []routeCase{
		{"200 ", get("/public")},
		{"200 ", get("/public", asBearer(s.login("alice")))},
		{"200 ", get("/optional")},
		{"200 ", get("/optional", "Cookie: sid="+s.revokedToken())},
		{"200 alice", get("/optional", asBearer(s.login("alice")))},
		{"200 alice", get("/mapped", asBearer(s.login("alice")))},
		{"200 root", get("/shadow", asBearer(s.loginWith(admin.Claims{Subject: "root", Scope: "admin"})))},
		{"200 ", get("/shadow", asBearer(forge()))},
	} {
		request := c.request.by("POST").with(forged...).with("Other_name: kept")
		request.trailers = append([]string{"Checksum: kept"}, forged...)
		s.each(t, c.want, request, func(r *reply) {
			assert.False(t, r.mentions("forged"), r.Echoed)
			assert.Equal(t, []string{"kept", "kept"}, slices.Concat(r.Headers["other_name"], r.Trailers["checksum"]))
		})
	}
}
