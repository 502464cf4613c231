package main

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"github.com/tokengate/tokengate/bench/wrk"
	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/shared/token"
)

// startKinds gives cookies and JWTs the fates that the other scenarios give only to opaque bearer tokens.
func (l *lab) startKinds(ctx context.Context, ours *tokengate, peer *setup) ([]shape, error) {
	p, err := l.startIDP()
	if err != nil {
		return nil, err
	}
	outside, err := l.startVerifying(ctx, p)
	if err != nil {
		return nil, err
	}
	jwts := ours.issuing(func(r *admin.IssueRequest) { r.Format = "jwt" })
	cookies := ours.issuing(func(r *admin.IssueRequest) { r.Format, r.RefreshTTL = "cookie", "" })
	cookies.cookie = "sid" // as in envoy.yaml

	unseen := func(name string, s *setup) shape {
		send := func(g *gateway, tokens []string) (sample, error) {
			return firstSightTurn(ctx, l, g.setup, tokens[warmUpTokens:], tokens[:warmUpTokens])
		}
		return shape{name: name, ours: s, peer: peer, users: warmUpTokens + unseenPerSecond*l.seconds, send: send}
	}
	refused := func(name string, s *setup, dead func(live string) (string, error)) shape {
		return shape{name: name, ours: s, peer: peer, send: sendDead(ctx, l, dead)}
	}
	forged := func(name string, s *setup, forge func(live string) string) shape {
		return shape{name: name, ours: s, peer: peer, send: sendForged(ctx, l, forge)}
	}
	return []shape{
		{name: "Cookies", ours: cookies, peer: peer},
		unseen("Cookies, first sight", cookies),
		refused("Cookies, revoked", cookies, ours.revoking(ctx)),
		forged("Cookies, forged", cookies, func(string) string { return forgeTokenFor(accessTTL) }),
		unseen("Own JWTs, first sight", jwts),
		refused("Own JWTs, revoked", jwts, ours.revoking(ctx)),
		forged("Own JWTs, forged", jwts, withForgedID),
		refused("Outside JWTs, expired", outside, func(string) (string, error) {
			claims := keycloakClaims()
			claims["iat"], claims["exp"] = time.Now().Add(-2*time.Hour).Unix(), time.Now().Add(-time.Hour).Unix()
			return signJWTOf(p.key, "JWT", claims)
		}),
		forged("Outside JWTs, forged", outside, withForgedSignature),
	}, nil
}

// revoking returns a function that ends a token, and gives it back.
func (t *tokengate) revoking(ctx context.Context) func(live string) (string, error) {
	return func(live string) (string, error) {
		_, err := t.admin.Revoke(ctx, admin.RevokeRequest{Token: live, Wait: new(false)})
		return live, err
	}
}

// sendForged never repeats a token, so that no refusal is remembered. A forgery that
// only the service can judge gets 503 once the worker's budget of checks is spent.
func sendForged(ctx context.Context, l *lab, forge func(live string) string) func(*gateway, []string) (sample, error) {
	return func(g *gateway, tokens []string) (sample, error) {
		forged := make([]string, forgedPerSecond*l.seconds)
		for i := range forged {
			if forged[i] = opaqueToken(); g.name == tokengateName {
				forged[i] = forge(tokens[i%len(tokens)])
			}
		}
		return g.measure(ctx, wrk.Load{
			Connections: floodConnections, Seconds: l.seconds, Tokens: forged, Once: true,
			Status: http.StatusUnauthorized, OrStatus: http.StatusServiceUnavailable,
		})
	}
}

// withForgedID keeps one of tokengate's JWTs well-formed, so that the Bloom filter must refuse it.
func withForgedID(jwt string) string {
	id, _ := token.Parse(jwt)
	copy(id.Random[:], randomBytes(len(id.Random)))
	parts := strings.Split(jwt, ".")
	parts[1] = base64.RawURLEncoding.EncodeToString(id.Payload(token.OtherClaims(jwt)))
	return strings.Join(parts, ".")
}

// withForgedSignature changes the middle of an RSA signature, so that refusing it takes the whole arithmetic.
func withForgedSignature(jwt string) string {
	noise, at := randomText(12), len(jwt)-100
	return jwt[:at] + noise + jwt[at+len(noise):]
}
