package controlplane_test

import (
	"encoding/json/v2"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
)

func (r *replica) jwks(t *testing.T) (set jose.JSONWebKeySet) {
	t.Helper()
	require.NoError(t, json.Unmarshal(r.call(t, r.Listen, "GET /oauth2/jwks", "", "").body, &set))
	return set
}

// published returns the ids in the JWKS.
func (r *replica) published(t *testing.T) (ids []string) {
	t.Helper()
	for _, key := range r.jwks(t).Keys {
		assert.True(t, key.IsPublic())
		assert.Equal(t, "sig", key.Use)
		ids = append(ids, key.KeyID)
	}
	require.NotEmpty(t, ids)
	return ids
}

// verify checks a JWT against the JWKS, as another service would.
func (r *replica) verify(t *testing.T, jwt string) (header jose.Header, claims map[string]any) {
	t.Helper()
	signed, err := jose.ParseSignedCompact(jwt, []jose.SignatureAlgorithm{jose.ES256, jose.RS256})
	require.NoError(t, err)
	payload, err := signed.Verify(r.jwks(t))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(payload, &claims))
	return signed.Signatures[0].Protected, claims
}

func (r *replica) addKey(t *testing.T, body string) admin.Key {
	t.Helper()
	return decoded[admin.Key](t, r.admin(t, "POST /v1/keys", body), http.StatusCreated)
}

func TestAJWTFollowsRFC9068(t *testing.T) {
	t.Parallel()
	r := start(t)
	for _, c := range []struct {
		more, algorithm string
		want            map[string]any
	}{
		{`"device": "phone"`, "ES256", map[string]any{"aud": []any{issuer}, "client_id": "tokengate"}},
		{
			`"algorithm": "RS256", "audience": ["api"], "client_id": "web", "scope": "a b", "roles": ["r"], "username": "Zoë", "plan": "pro", "extensions": {"sub": "x"}`,
			"RS256",
			map[string]any{"aud": []any{"api"}, "client_id": "web", "scope": "a b", "roles": []any{"r"}, "username": "Zoë", "plan": "pro", "ext": map[string]any{"sub": "x"}},
		},
	} {
		began := time.Now().Truncate(time.Second)
		issued := r.issue(t, `{"subject": "alice", "format": "jwt", `+c.more+`}`)
		header, claims := r.verify(t, issued.AccessToken)
		assert.Equal(t, c.algorithm, header.Algorithm)
		assert.Equal(t, "at+jwt", header.ExtraHeaders[jose.HeaderType])
		iat, _ := claims["iat"].(float64)
		assert.WithinRange(t, time.Unix(int64(iat), 0), began, time.Now())
		jti, _ := claims["jti"].(string)
		assert.NotEqual(t, "live", r.standing(t, "tga_"+jti), "an id read from a log is no token")

		maps.Copy(c.want, map[string]any{"iss": issuer, "sub": "alice", "sid": issued.SessionID, "jti": jti, "iat": iat, "exp": iat + 900})
		assert.Equal(t, c.want, claims)
	}

	// Each quote takes two bytes in the JWT.
	largest := r.issue(t, `{"subject": "a", "format": "jwt", "algorithm": "RS256", "username": "`+strings.Repeat(`\"`, 2040)+`"}`)
	assert.Equal(t, "live", r.standing(t, largest.AccessToken))
}

func TestASigningKeyIsPublishedEverywhereBeforeItSignsAndUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	replicas := startTwo(t)
	r, other := replicas[0], replicas[1]
	sign := func() (jwt, kid string) {
		jwt = other.issue(t, `{"subject": "alice", "format": "jwt"}`).AccessToken
		header, _ := r.verify(t, jwt)
		return jwt, header.KeyID
	}
	oldJWT, old := sign()
	r.admin(t, "DELETE /v1/keys/"+old, "").problem(t, http.StatusConflict)
	r.admin(t, "DELETE /v1/keys/unknown", "").problem(t, http.StatusNotFound)

	pending := r.addKey(t, "")
	assert.Equal(t, "pending", pending.State)
	assert.WithinDuration(t, pending.CreatedAt.Add(15*time.Minute), pending.ActivatesAt, patience)
	assert.Contains(t, other.published(t), pending.ID)
	_, signer := sign()
	assert.Equal(t, old, signer)

	active := r.addKey(t, `{"activate_in": "0s"}`)
	assert.Equal(t, "active", active.State)
	_, signer = sign()
	assert.Equal(t, active.ID, signer)
	other.verify(t, oldJWT)

	var listed []string
	for _, key := range decoded[admin.KeyList](t, other.admin(t, "GET /v1/keys", ""), http.StatusOK).Keys {
		listed = append(listed, key.Use+" "+key.Algorithm+" "+key.State)
	}
	assert.ElementsMatch(t, []string{"mac  active", "jwt RS256 active", "jwt ES256 retired", "jwt ES256 pending", "jwt ES256 active"}, listed)

	assert.Equal(t, http.StatusNoContent, r.admin(t, "DELETE /v1/keys/"+old, "").StatusCode)
	assert.NotContains(t, other.published(t), old)
	assert.Equal(t, "live", other.standing(t, oldJWT), "the filter goes by what is stored")
}
