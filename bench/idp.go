package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

const idpAudience = "api"

// An idp is an outside identity provider, whose claims are shaped like Keycloak's.
type idp struct {
	url string
	key jose.JSONWebKey

	answers        sync.Map // by opaque token
	introspections atomic.Int64
	held           sync.RWMutex // introspections wait while it is locked
}

func (l *lab) startIDP() (*idp, error) {
	key, err := newSigningKey()
	if err != nil {
		return nil, err
	}
	key.KeyID = randomText(32)
	jwks, err := publish(key)
	if err != nil {
		return nil, err
	}
	p := &idp{key: key}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /jwks", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(jwks) })
	mux.HandleFunc("POST /introspect", p.introspect)
	server := httptest.NewServer(mux)
	l.onClose(server.Close)
	p.url = server.URL
	return p, nil
}

func (p *idp) introspect(w http.ResponseWriter, r *http.Request) {
	p.introspections.Add(1)
	p.held.RLock()
	defer p.held.RUnlock()
	r.Body = http.MaxBytesReader(w, r.Body, 1<<16)
	answer, issued := p.answers.Load(r.PostFormValue("token"))
	if !issued {
		answer = []byte(`{"active":false}`)
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(answer.([]byte)) //nolint:gosec // the request only chooses among our own answers
}

func (p *idp) issueOpaque(ctx context.Context, n int) ([]string, error) {
	return collect(ctx, n, p.newOpaque)
}

func (p *idp) newOpaque() (string, error) {
	token, claims := opaqueToken(), keycloakClaims()
	claims["active"] = true
	answer, err := json.Marshal(claims)
	p.answers.Store(token, answer)
	return token, err
}

func (p *idp) newLogout() (string, error) {
	return p.newNotice("logout+jwt", "http://schemas.openid.net/event/backchannel-logout")
}

func (p *idp) newEvent() (string, error) {
	return p.newNotice("secevent+jwt", "https://schemas.openid.net/secevent/caep/event-type/session-revoked")
}

// newNotice says that a new session has ended. It names the session in the ways of both kinds of notice.
func (p *idp) newNotice(kind jose.ContentType, event string) (string, error) {
	sid := randomText(18)
	return signJWTOf(p.key, kind, object{
		"iss": jwtIssuer, "aud": idpAudience, "iat": time.Now().Unix(), "jti": randomUUID(),
		"events": object{event: object{}}, "sid": sid, "sub_id": object{"format": "opaque", "id": sid},
	})
}

func (p *idp) issueJWTs(ctx context.Context, n int) ([]string, error) {
	return collect(ctx, n, func() (string, error) { return signJWTOf(p.key, "JWT", keycloakClaims()) })
}

// forgeJWT names the right key, and signs with another.
func (p *idp) forgeJWT() (string, error) {
	wrongKey, err := newSigningKey()
	if err != nil {
		return "", err
	}
	wrongKey.KeyID = p.key.KeyID
	return signJWTOf(wrongKey, "JWT", keycloakClaims())
}

func signJWTOf(key jose.JSONWebKey, kind jose.ContentType, claims object) (string, error) {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, new(jose.SignerOptions).WithType(kind))
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(claims).Serialize()
}

func keycloakClaims() object {
	u, now := newUser(), time.Now()
	return object{
		"iss": jwtIssuer, "aud": idpAudience, "iat": now.Unix(), "exp": now.Add(accessTTL).Unix(), "typ": "Bearer", "acr": "1",
		"jti": "onrtro:" + randomUUID(), "sub": randomUUID(), "sid": randomText(18), "azp": clientID, "scope": scope,
		"realm_access": object{"roles": roles}, "preferred_username": u.name, "email": u.name + "@shop.example", "email_verified": true,
	}
}

func randomUUID() string {
	b := randomBytes(16)
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
