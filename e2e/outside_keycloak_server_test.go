//go:build providers

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

// keycloak is a server with the realm of testdata/keycloak/realm.json.
type keycloak struct {
	url, issuer string
	secret      string // of every client, user and administrator
}

func startKeycloak(t *testing.T) *keycloak {
	t.Helper()
	addr := site.FreeAddr(t)
	host, port, err := net.SplitHostPort(addr)
	require.NoError(t, err)
	k := &keycloak{url: "http://" + addr, issuer: "http://" + addr + "/realms/shop", secret: rand.Text()}
	server, err := stack.Start(t.Context(), stack.Command{
		Program: "keycloak",
		Args: []string{
			"start", "--optimized", "--cache=local", "--hostname=" + k.url,
			"--http-enabled=true", "--http-host=" + host, "--http-port=" + port,
		},
		Env:      []string{"KC_BOOTSTRAP_ADMIN_USERNAME=admin", "KC_BOOTSTRAP_ADMIN_PASSWORD=" + k.secret},
		Listens:  []string{addr},
		Ready:    stack.AnswersOK(k.url + "/realms/master"),
		Patience: 6 * eventually,
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		server.Kill()
		if t.Failed() {
			t.Log(server.Output())
		}
	})
	return k
}

// addRealm has Keycloak send logouts to the service at that address.
func (k *keycloak) addRealm(t *testing.T, service string) {
	t.Helper()
	realm, err := os.ReadFile("testdata/keycloak/realm.json")
	require.NoError(t, err)
	k.administer(t, http.MethodPost, "", strings.NewReplacer("SECRET", k.secret, "SERVICE", service).Replace(string(realm)))
}

// administer calls the admin API, and returns the path of what it created.
func (k *keycloak) administer(t *testing.T, method, path, body string) (created string) {
	t.Helper()
	const root = "/admin/realms"
	login := askProvider(t, k.url+"/realms/master/protocol/openid-connect/token",
		url.Values{"grant_type": {"password"}, "client_id": {"admin-cli"}, "username": {"admin"}, "password": {k.secret}})
	request, err := http.NewRequestWithContext(t.Context(), method, k.url+root+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + login.Access}, "Content-Type": {"application/json"}}
	header, _ := mustSucceed(t, request)
	return strings.TrimPrefix(header.Get("Location"), k.url+root)
}

// as calls an OpenID Connect endpoint of the realm as a client.
func (k *keycloak) as(t *testing.T, client, endpoint string, form url.Values) providerTokens {
	t.Helper()
	form.Set("client_id", client)
	form.Set("client_secret", k.secret)
	return askProvider(t, k.issuer+"/protocol/openid-connect/"+endpoint, form)
}

func (k *keycloak) logIn(t *testing.T, client string) providerTokens {
	t.Helper()
	return k.as(t, client, "token", url.Values{"grant_type": {"password"}, "username": {"alice"}, "password": {k.secret}, "scope": {"openid"}})
}

// addKey makes a key that signs until there is one of a higher priority.
func (k *keycloak) addKey(t *testing.T, priority string) (path string) {
	t.Helper()
	return k.administer(t, http.MethodPost, "/shop/components", `{"name":"rsa-`+priority+`","providerId":"rsa-generated",
		"providerType":"org.keycloak.keys.KeyProvider","config":{"priority":["`+priority+`"]}}`)
}

// providerTokens is an answer of a provider's token endpoint.
type providerTokens struct {
	Access  string `json:"access_token"`
	ID      string `json:"id_token"`
	Refresh string `json:"refresh_token"`
	Session string `json:"session_state"`
}

func askProvider(t *testing.T, endpoint string, form url.Values) (tokens providerTokens) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, endpoint, strings.NewReader(form.Encode()))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if _, body := mustSucceed(t, request); len(body) > 0 {
		require.NoError(t, json.Unmarshal(body, &tokens))
	}
	return tokens
}

func mustSucceed(t *testing.T, request *http.Request) (http.Header, []byte) {
	t.Helper()
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Less(t, response.StatusCode, http.StatusMultipleChoices, "%s: %s", request.URL, body)
	return response.Header, body
}
