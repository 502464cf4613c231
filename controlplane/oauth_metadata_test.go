package controlplane_test

import (
	"cmp"
	"encoding/json/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/storetest"
)

const metadataPath = "/.well-known/oauth-authorization-server"

func TestMetadataNamesTheConfiguredIssuerWhateverTheRequestSays(t *testing.T) {
	t.Parallel()
	redis := storetest.Start(t)
	for configured, path := range map[string]string{"": "", issuer + "/": "", issuer + "/shop/eu": "/shop/eu", issuer + "/oauth2/": "/oauth2"} {
		r := configureOn(t, redis)
		r.Issuer = configured
		want := cmp.Or(configured, "http://"+r.Listen)
		r.run(t)
		for _, prefix := range []string{"", path} {
			a := sendRaw(t, r.Listen, "GET "+metadataPath+prefix+" HTTP/1.1\r\nHost: other.example\r\nX-Forwarded-Host: other.example\r\nX-Forwarded-Proto: https\r\n\r\n")
			assert.Equal(t, "application/json", a.Header.Get("Content-Type"))
			var metadata map[string]any
			require.NoError(t, json.Unmarshal(a.body, &metadata))
			base := strings.TrimSuffix(want, "/") + "/oauth2/"
			assert.Subset(t, metadata, map[string]any{
				"issuer": want, "authorization_endpoint": base + "authorize", "token_endpoint": base + "token", "jwks_uri": base + "jwks",
				"introspection_endpoint": base + "introspect", "revocation_endpoint": base + "revoke",
				"response_types_supported": []any{"code"}, "code_challenge_methods_supported": []any{"S256"}, "authorization_response_iss_parameter_supported": true,
			})
			for line, status := range map[string]int{
				"GET jwks": http.StatusOK, "GET authorize": http.StatusBadRequest, "POST token": http.StatusBadRequest,
				"POST introspect": http.StatusBadRequest, "POST revoke": http.StatusBadRequest,
			} {
				assert.Equal(t, status, r.call(t, r.Listen, strings.Replace(line, " ", " "+prefix+"/oauth2/", 1), "", "").StatusCode, "%s at %q", line, prefix)
			}
		}
		_, claims := r.verify(t, r.issue(t, `{"subject": "alice", "format": "jwt"}`).AccessToken)
		assert.Equal(t, want, claims["iss"])
	}
}

func TestAllButAuthorizeAndIntrospectAreOpenToOtherOrigins(t *testing.T) {
	t.Parallel()
	r := start(t)
	for line, allowed := range map[string]string{
		"POST /oauth2/token": "*", "POST /oauth2/revoke": "*", "GET /oauth2/jwks": "*", "GET " + metadataPath: "*",
		"GET /oauth2/authorize": "", "POST /oauth2/introspect": "",
	} {
		method, path, _ := strings.Cut(line, " ")
		for _, method := range []string{http.MethodOptions, method} {
			a := sendRaw(t, r.Listen, method+" "+path+" HTTP/1.1\r\nHost: a\r\nOrigin: https://app.example\r\n\r\n")
			assert.Equal(t, allowed, a.Header.Get("Access-Control-Allow-Origin"), "%s %s", method, path)
			assert.Empty(t, a.Header.Get("Access-Control-Allow-Credentials"))
		}
	}
}
