package controlplane_test

import (
	"encoding/json/v2"
	"net/http"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/shared/wire"
)

// openPhantom verifies a phantom as an upstream would.
func (r *replica) openPhantom(t *testing.T, live *wire.Live) (payload claims) {
	t.Helper()
	var keys jose.JSONWebKeySet
	require.NoError(t, json.Unmarshal(r.call(t, r.Listen, "GET /oauth2/jwks", "", "").body, &keys))
	signed, err := jose.ParseSignedCompact(live.GetIdentity().GetPhantom(), []jose.SignatureAlgorithm{jose.ES256})
	require.NoError(t, err)
	assert.Equal(t, "at+jwt", signed.Signatures[0].Header.ExtraHeaders["typ"])
	raw, err := signed.Verify(keys)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(raw, &payload))
	return payload
}

func TestAPhantomCarriesTheClaimsAndIsNoToken(t *testing.T) {
	t.Parallel()
	r := start(t)
	own := r.issue(t, `{"subject": "alice", "username": "Al", "client_id": "web", "scope": "read", "roles": ["admin"], "plan": "pro", "extensions": {"a": 1}}`)
	request := &wire.CheckRequest{Tokens: []string{own.AccessToken, own.AccessToken, "garbage"}, Phantom: true}
	asked := time.Now()
	results := r.results(t, wire.CheckPath, request)
	live := results[0].Live
	payload := r.openPhantom(t, live)
	assert.Equal(t, claims{
		"iss": issuer, "sub": "alice", "aud": []any{issuer}, "client_id": "web", "scope": "read", "roles": []any{"admin"},
		"sid": own.SessionID, "username": "Al", "plan": "pro", "ext": map[string]any{"a": 1.0},
	}, payload.With(claims{"iat": nil, "exp": nil, "jti": nil}))
	assert.NotEqual(t, payload["jti"], r.openPhantom(t, results[1].Live)["jti"])
	assert.InDelta(t, 120, payload["exp"].(float64)-payload["iat"].(float64), 1)
	assert.LessOrEqual(t, float64(asked.UnixMilli()+live.RemainingMs), payload["exp"].(float64)*1000)
	assert.EqualValues(t, 60_000, live.RecheckMs)

	assert.Equal(t, "malformed", r.standing(t, live.Identity.Phantom))
	r.admin(t, "POST /v1/revocations", `{"token": "`+live.Identity.Phantom+`"}`).problem(t, http.StatusBadRequest)
	assert.Empty(t, r.results(t, wire.RecheckPath, request)[0].Live.Identity.Phantom)
	assert.Empty(t, r.check(t, own.AccessToken).Live.Identity.Phantom)
}

func TestAPhantomHasTheClaimsThatEveryAccessJWTNeeds(t *testing.T) {
	t.Parallel()
	r := start(t)
	request := &wire.CheckRequest{Tokens: []string{r.issue(t, `{"subject": "alice"}`).AccessToken}, Phantom: true}
	payload := r.openPhantom(t, r.results(t, wire.CheckPath, request)[0].Live)
	for _, name := range []string{"iss", "exp", "aud", "sub", "client_id", "iat", "jti"} { // RFC 9068, section 2.2
		assert.NotEmpty(t, payload[name], name)
	}
}

func TestAPhantomNamesItsProviderAndEndsWithItsToken(t *testing.T) {
	t.Parallel()
	kindsOfIssuer(t, func(t *testing.T, f *fleet, _ *providertest.Server, mint func(claims) string) {
		t.Helper()
		ends := in(time.Minute)
		live := f.settle(t, 0, wire.CheckPath, &wire.CheckRequest{Tokens: []string{mint(claims{"exp": ends})}, Phantom: true})[0].Live
		assert.Equal(t, claims{
			"iss": issuer, "idp": "corp", "sub": "alice", "aud": []any{"api"}, "client_id": "web", "scope": "read", "exp": float64(ends),
		}, f.openPhantom(t, live).With(claims{"iat": nil, "jti": nil}))
		f.expect(t, "issuer", live.Identity.Phantom)
	})
}
