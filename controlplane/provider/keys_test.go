package provider_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json/v2"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/provider"
	"github.com/tokengate/tokengate/controlplane/provider/providertest"
)

func (r rig) firstKey() claims {
	var set struct {
		Keys []claims `json:"keys"`
	}
	require.NoError(r.t, json.Unmarshal(r.KeySet(), &set))
	return set.Keys[0]
}

func keySet(t *testing.T, keys ...any) []byte {
	t.Helper()
	document, err := json.Marshal(claims{"keys": keys})
	require.NoError(t, err)
	return document
}

func TestAnUnusableKeyIsSkippedAndSpoilsNoOther(t *testing.T) {
	r := newRig(t)
	good := r.firstKey()
	weak, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	for name, bad := range map[string]any{
		"for encryption":   good.With(claims{"use": "enc"}),
		"for wrapping":     good.With(claims{"key_ops": []string{"wrapKey"}}),
		"an encryption's":  good.With(claims{"use": nil, "alg": "RSA-OAEP"}),
		"another type's":   good.With(claims{"alg": "ES256"}),
		"private":          good.With(claims{"d": "AQAB"}),
		"an exponent of 1": good.With(claims{"e": "AQ"}),
		"damaged":          good.With(claims{"n": "!"}),
		"weak":             jose.JSONWebKey{Key: weak.Public()},
		"symmetric":        claims{"kty": "oct", "k": "c2VjcmV0"},
		"off its curve":    claims{"kty": "EC", "crv": "P-256", "x": strings.Repeat("A", 43), "y": strings.Repeat("A", 43)},
		"of a new type":    claims{"kty": "AKP"},
		"no object":        7,
	} {
		_, err := provider.ParseKeys(keySet(t, bad))
		assert.Error(t, err, name)
		keys, err := provider.ParseKeys(keySet(t, bad, good))
		require.NoError(t, err, name)
		assert.Equal(t, r.keys().Thumbprints(), keys.Thumbprints(), name)
	}
}

func TestAKeyVerifiesHoweverItIsWritten(t *testing.T) {
	r := newRig(t)
	good := r.firstKey()
	modulus, err := base64URL.DecodeString(good["n"].(string))
	require.NoError(t, err)
	for _, changes := range []claims{
		{"use": nil, "alg": nil}, {"kid": nil}, {"key_ops": []string{"verify"}}, {"x5c": []string{"junk"}, "x5t": "junk"},
		{"n": base64URL.EncodeToString(append([]byte{0}, modulus...)) + "="},
	} {
		keys, err := provider.ParseKeys(keySet(t, good.With(changes)))
		require.NoError(t, err, changes)
		got, err := r.provider().Verify(r.peek(r.JWT(nil)), keys)
		require.NoError(t, err, changes)
		assert.Contains(t, r.keys().Thumbprints(), got.Key)
	}
}

func TestEdDSAAndPSSVerify(t *testing.T) {
	r := newRig(t)
	edPublic, edPrivate, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	rsaPrivate, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	keys, err := provider.ParseKeys(keySet(t, jose.JSONWebKey{Key: edPublic}, jose.JSONWebKey{Key: rsaPrivate.Public()}))
	require.NoError(t, err)
	for algorithm, private := range map[jose.SignatureAlgorithm]any{jose.EdDSA: edPrivate, jose.PS512: rsaPrivate} {
		signer, err := jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: private}, nil)
		require.NoError(t, err)
		signed, err := signer.Sign(r.peek(r.JWT(nil)).Payload)
		require.NoError(t, err)
		token, err := signed.CompactSerialize()
		require.NoError(t, err)
		_, err = r.provider().Verify(r.peek(token), keys)
		assert.NoError(t, err, algorithm)
	}
}

func TestEqualSetsAreFetchedAsEqualBytesAfterOneDiscovery(t *testing.T) {
	r := newRig(t)
	for i := range 5 {
		r.AddKey(fmt.Sprint(i), providertest.ES256)
	}
	p := r.provider()
	first, err := p.FetchKeys(t.Context())
	require.NoError(t, err)
	for range 10 {
		again, err := p.FetchKeys(t.Context())
		require.NoError(t, err)
		assert.Equal(t, first, again)
	}
	assert.Equal(t, []int{1, 11}, []int{r.Count(providertest.Discovery), r.Count(providertest.JWKS)})
	keys, err := provider.ParseKeys(first)
	require.NoError(t, err)
	assert.Equal(t, r.keys().Thumbprints(), keys.Thumbprints())
}

func TestAJWKSOutageIsAnErrorThatPasses(t *testing.T) {
	r := newRig(t)
	p := r.provider(func(c *provider.Config) { c.Timeout = 500 * time.Millisecond })
	release := r.Hold()
	_, err := p.FetchKeys(t.Context())
	assertOutage(t, err)
	release()
	for _, mode := range []providertest.Mode{providertest.Down, providertest.Nonsense, providertest.EmptyJWKS} {
		r.SetMode(mode)
		_, err = p.FetchKeys(t.Context())
		assertOutage(t, err, mode)
	}
	r.SetMode(providertest.Healthy)
	_, err = p.FetchKeys(t.Context())
	assert.NoError(t, err)
}

func TestDiscovery(t *testing.T) {
	r := newRig(t)
	jwks := r.URL + string(providertest.JWKS)
	const openID, oauth = "/t/.well-known/openid-configuration", "/.well-known/oauth-authorization-server/t"
	for _, c := range []struct{ path, issuer, jwksURI, mistake string }{
		{path: openID, jwksURI: jwks},
		{path: oauth, jwksURI: jwks},
		{path: openID, jwksURI: serve(t, http.RedirectHandler(jwks, http.StatusFound).ServeHTTP)},
		{path: "/elsewhere", mistake: "status 404"},
		{path: openID, issuer: "https://id.example/t", jwksURI: jwks, mistake: `calls itself "https://id.example/t", but the issuer setting is "http://127.0.0.1`},
		{path: openID, mistake: "jwks_uri must be a URL"},
		{path: openID, jwksURI: serve(t, http.RedirectHandler("ftp://127.0.0.1/", http.StatusFound).ServeHTTP), mistake: "redirect must be a URL"},
		{path: openID, jwksURI: serve(t, http.RedirectHandler("/", http.StatusFound).ServeHTTP), mistake: "status 302"},
		{path: openID, jwksURI: serve(t, answering(http.StatusOK, strings.Repeat(" ", 2<<20))), mistake: "over 1024 KB"},
	} {
		base := serve(t, func(w http.ResponseWriter, request *http.Request) {
			metadata := claims{"issuer": "http://" + request.Host + "/t/", "jwks_uri": c.jwksURI}
			if c.issuer != "" {
				metadata["issuer"] = c.issuer
			}
			if request.URL.Path != c.path {
				w.WriteHeader(http.StatusNotFound)
			}
			assert.NoError(t, json.MarshalWrite(w, metadata))
		})
		_, err := open(t, provider.Config{Issuers: []string{base + "/t/"}}).FetchKeys(t.Context())
		if c.mistake == "" {
			assert.NoError(t, err, c)
		} else {
			assert.ErrorContains(t, err, c.mistake)
		}
	}
}

func TestAPrivateCAIsTrustedOnlyWhenNamed(t *testing.T) {
	server := httptest.NewTLSServer(answering(http.StatusOK, string(newRig(t).KeySet())))
	defer server.Close()
	config := provider.Config{JWKSURL: server.URL}
	_, err := open(t, config).FetchKeys(t.Context())
	assert.ErrorContains(t, err, "certificate")

	config.CA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	_, err = open(t, config).FetchKeys(t.Context())
	assert.NoError(t, err)
}

func TestPlainHTTPIsForLoopbackUnlessAllowed(t *testing.T) {
	for _, address := range []string{"https://id.example", "http://127.0.0.2:1/a", "http://[::1]/", "http://LOCALHOST"} {
		assert.NoError(t, provider.VetURL(address, false), address)
	}
	for _, address := range []string{"http://id.example", "http://localhost.example", "http://127.0.0.1.example", "HTTP://id.example"} {
		assert.ErrorContains(t, provider.VetURL(address, false), "allow_http", address)
		assert.NoError(t, provider.VetURL(address, true), address)
	}
	for _, address := range []string{"", "id.example", "https://", "file:///keys", "https://a:b@id.example"} {
		assert.Error(t, provider.VetURL(address, true), address)
	}
}
