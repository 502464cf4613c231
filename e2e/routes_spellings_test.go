package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tokengate/tokengate/controlplane/admin"
)

// Each of these would pass, were it taken as it is written: open.example needs no
// token outside its earlier routes, and neither do /public and /wiki.
func (s *routeSite) testSpellings(t *testing.T) {
	var requests []verbatim
	for target := range strings.FieldsSeq(`
		/public/../admin /public/%2e%2e/admin /public/.%2E/admin /public/%252e%252e/admin /public/..;/admin /public/..%2fadmin
		/public/..\admin /public/..%5cadmin /public/%c0%ae%c0%ae/admin /public/%u002e%u002e/admin /public/%EF%BC%8E%EF%BC%8E/admin
		/public//secret /public/./secret /public/SECRET /public/%73ecret /public%2Fsecret /public/secret;x /public;x/secret
		/ADMIN /%61dmin /%2561dmin //admin //x/admin /./admin /;/admin /admin;x=1 /admin%2Fusers /admin\users /\admin /admin. /admin%20
		/admin%00 /admin%09 /admin%0a /admin.json /admin%3Fx /admin#x /index.php/admin /adm%C4%B1n /admın /(S(x))/admin admin *
		http://open.example/admin http://internal.example/public`) {
		requests = append(requests, get(target).at("open.example"))
	}
	for host := range strings.FieldsSeq(`
		INTERNAL.example internal.example. internal.example:80 internal.example.:80 internal.example: internal.example:x internal.example..
		internal%2Eexample a@internal.example internal.example,app.example app.example,internal.example A.Corp.Example.
		10.1 012.0.0.1 0xa000001 167772161 10.0.0.1. [::ffff:10.0.0.1] [::ffff:a00:1]`) {
		requests = append(requests, get("/public").at(host))
	}
	requests = append(requests,
		get("/admin\t").at("open.example"),
		get("/admin ").at("open.example"),
		get("/public", "X-Forwarded-Host: internal.example"),
		get("/public", "X_Forwarded_Host: app.example, internal.example"),
		get("/public", `Forwarded: for=192.0.2.1;Host="internal.example"`),
		get("/public", "X-Original-URL: /admin"),
		get("/public", "X-Rewrite-URL: http://internal.example/public"),
		get("/public/admin", "SCRIPT_NAME: /public"),
		get("/wiki/1").by("delete"),
		get("/wiki/1").by("Delete"),
		get("/wiki/1", "X-HTTP-Method-Override: DELETE").by("POST"),
		get("/wiki/1", "X_HTTP_Method: delete").by("POST"),
		get("/wiki/1?a=1&_method=DELETE").by("POST"),
		get("/wiki/1?%5Fmethod=%64elete").by("POST"),
	)

	// Envoy refuses some of them itself.
	for _, request := range requests {
		for _, client := range s.clients {
			before := s.recorder.arrivals.Load()
			r := client.send(request)
			if r.err == nil || !client.http2 { // where Envoy hangs up instead
				assert.Contains(t, []int{400, 401}, r.status, "%v: %q got %v", client, request, r)
			}
			assert.Equal(t, before, s.recorder.arrivals.Load(), "%v: %q arrived as %v", client, request, r.Echoed)
		}
	}

	// Envoy refuses a second host over HTTP/1.1, and drops it over HTTP/2.
	for _, client := range s.clients {
		r := client.send(get("/public", "Host: internal.example"))
		assert.False(t, r.mentions("internal"), "%v: %v", client, r.Echoed)
	}

	// A spelling that may be either of two routes passes if it satisfies both.
	alice, root := asBearer(s.login("alice")), asBearer(s.loginWith(admin.Claims{Subject: "root", Scope: "admin"}))
	s.check(t, []routeCase{
		{"403 scope", get("/%41dmin", alice)},
		{"200 root", get("/%41dmin", root)},
		{"401 missing", get("/PUBLIC")},
		{"401 missing", get("/SHADOW")},
		{"403 scope", get("/shadow", alice, "X-Original-URL: /admin")},
		{"400 ambiguous_route", get("/shadow/../admin", root)},
	})
}

func (s *routeSite) testOrdinaryURLs(t *testing.T) {
	alice := asBearer(s.login("alice"))
	for rest := range strings.FieldsSeq(`
		/ /a/b/ //a /a//b /A.B /.well-known/x /..a /a...b /v1.2.3/app.min.js /a%2Fb /a%2fb/c /a%20b /a+b /100%25 /caf%C3%A9 /caf%E9 /%F0%9F%99%82
		/a;v=1 /@me/~x /a:b,c=d /(a)/*!$&' /users/a%40b.example /@scope%2Fname /https://other.example/x /index.php/x
		? /? /?a=1&a=2&&b ?next=/../admin ?q=100% ?q=%zz%00 ?a[]=1&b={"c":1}|^ ?access_token=x ?payment_method=card ?a=b?c`) {
		s.each(t, "200 ", get("/public"+rest), func(r *reply) { assert.Equal(t, "/public"+rest, r.Path) })
		s.each(t, "200 alice", get("/unlisted"+rest, alice), func(r *reply) { assert.Equal(t, "/unlisted"+rest, r.Path) })
	}
	// What a proxy in front adds changes nothing, and is left as it is.
	request := get("/public", "X-Forwarded-Host: App.example:443", "Forwarded: for=192.0.2.1;host=app.example;proto=https").at("App.Example.:8080").by("PROPFIND")
	s.each(t, "200 ", request, func(r *reply) {
		assert.Equal(t, []string{"PROPFIND", "App.Example.:8080", "App.example:443"}, slices.Concat([]string{r.Method}, r.Headers["host"], r.Headers["x-forwarded-host"]))
	})
}
