package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
)

var jwtAlgorithms = []string{"ES256", "RS256"}

// As with the defaults, a verifier's copy of the JWKS lapses before a new key signs.
const jwksCacheLife, keyActivation = 500 * time.Millisecond, 1500 * time.Millisecond

func (s *oauthSite) testJWTAuthn(t *testing.T) {
	var verifiers []*lane
	for _, program := range envoys {
		verifiers = append(verifiers, s.startJWTAuthn(t, program))
	}
	expect := func(t *testing.T, want, jwt string) {
		t.Helper()
		require.Equal(t, map[string]int{want: len(verifiers)}, outcomes(verifiers, jwt))
	}

	for _, algorithm := range jwtAlgorithms {
		t.Run(algorithm, func(t *testing.T) {
			t.Parallel()
			elsewhere, _ := s.issueJWT(t, algorithm, "https://other.example")
			expect(t, "403 Audiences in Jwt are not allowed", elsewhere)

			revoked, _ := s.issueJWT(t, algorithm, apiAudience)
			s.expect(t, "200 alice", revoked)
			s.fleet.revoke(admin.RevokeRequest{Token: revoked})
			s.expect(t, "401 revoked", revoked)
			expect(t, "200 alice", revoked) // a signature says nothing of revocation

			keys, adminKey := s.fleet.replicas[0].AdminURL()+"/v1/keys", s.fleet.keys.Admin
			old, oldKey := s.issueJWT(t, algorithm, apiAudience)
			var added admin.Key
			callJSON(t, http.MethodPost, keys, adminKey, `{"algorithm":"`+algorithm+`","activate_in":"`+keyActivation.String()+`"}`, &added)
			var newest, newestKey string
			for deadline := time.Now().Add(eventually); newestKey != added.ID; time.Sleep(5 * poll) {
				require.True(t, time.Now().Before(deadline), "the new key never signed")
				newest, newestKey = s.issueJWT(t, algorithm, apiAudience)
				expect(t, "200 alice", newest)
			}
			time.Sleep(jwksCacheLife) // for a copy from after the old key retired
			expect(t, "200 alice", old)

			callJSON(t, http.MethodDelete, keys+"/"+oldKey, adminKey, "", nil)
			require.EventuallyWithT(t, func(t *assert.CollectT) {
				assert.Equal(t, map[string]int{"401 Jwks doesn't have key to match kid or alg from Jwt": len(verifiers)}, outcomes(verifiers, old))
			}, eventually, 5*poll)
			expect(t, "200 alice", newest)
		})
	}
}

func (s *oauthSite) issueJWT(t *testing.T, algorithm, audience string) (jwt, keyID string) {
	t.Helper()
	jwt = s.fleet.issue(&admin.IssueRequest{
		Subject: "alice", Audience: []string{audience},
		Format: "jwt", Algorithm: algorithm,
	}).AccessToken
	signed, err := jose.ParseSignedCompact(jwt, []jose.SignatureAlgorithm{jose.SignatureAlgorithm(algorithm)})
	require.NoError(t, err)
	return jwt, signed.Signatures[0].Header.KeyID
}

// startJWTAuthn runs an Envoy that has its own JWT filter in place of ours.
func (s *oauthSite) startJWTAuthn(t *testing.T, program string) *lane {
	t.Helper()
	type object = map[string]any
	jwks, err := url.Parse(s.metadata.JWKS)
	require.NoError(t, err)
	filter := object{"name": "jwt_authn", "typed_config": object{
		"@type": "type.googleapis.com/envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication",
		"providers": object{"tokengate": object{
			"issuer":    s.issuer,
			"audiences": []string{apiAudience},
			"remote_jwks": object{
				"http_uri":       object{"uri": s.metadata.JWKS, "cluster": "tokengate", "timeout": "10s"},
				"cache_duration": fmt.Sprint(jwksCacheLife.Seconds(), "s"),
			},
			"claim_to_headers": []object{{"header_name": "x-auth-subject", "claim_name": "sub"}},
		}},
		"rules": []object{{"match": object{"prefix": "/"}, "requires": object{"provider_name": "tokengate"}}},
	}}
	proxy, err := stack.StartEnvoy(t.Context(), stack.EnvoyOptions{Program: program, Config: envoy.Options{
		Upstream: s.fleet.upstream.Listener.Addr().String(), Control: []string{jwks.Host},
		Edit: func(bootstrap object) {
			envoy.ConnectionManager(bootstrap)["http_filters"].([]any)[0] = filter
			delete(envoy.ControlCluster(bootstrap), "health_checks") // the public listener has no /readyz
		},
	}})
	require.NoError(t, err)
	t.Cleanup(proxy.Kill)
	return newLane(t, proxy, true)
}
