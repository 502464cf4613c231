//go:build providers

package e2e

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

const oidcProviderIssuers = `
issuers:
  - name: open
    issuer: %[1]s
    introspection: &endpoint {url: "%[1]s/token/introspection", client_id: gateway, client_secret_file: %[2]q, require_token_type: true}
    recheck: 1s
  - name: registered
    introspection: *endpoint
    registered_only: true
`

func TestRealOIDCProvider(t *testing.T) {
	addr, secret := site.FreeAddr(t), rand.Text()
	issuer := "http://" + addr
	server, err := stack.Start(t.Context(), stack.Command{
		Program: "oidc-provider", Args: []string{addr, secret},
		Listens: []string{addr}, Ready: stack.AnswersOK(issuer + "/.well-known/openid-configuration"),
	})
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	f := newOutsideFleet(t, fmt.Sprintf(oidcProviderIssuers, issuer, site.TempFile(t, secret)), fleetOptions{
		filter: `,"routes":[{"prefix":"/open","issuers":["open"]},{"prefix":"/registered","issuers":["registered"]}]`,
	})
	open, registered := entranceAt("/open", f.lanes()), entranceAt("/registered", f.lanes())

	// Its answers about these tokens have no sub, aud or jti.
	const admitted = "200 client:app"
	issue := func(t *testing.T) string {
		t.Helper()
		return askProvider(t, issuer+"/token", url.Values{
			"client_id": {"app"}, "client_secret": {secret}, "grant_type": {"client_credentials"}, "scope": {"read"},
		}).Access
	}

	t.Run("its opaque tokens work, and no others", func(t *testing.T) {
		assert.Equal(t, map[string]string{"issuer": "open", "subject": "client:app", "client": "app", "scope": "read"}, open.identity(t, issue(t)))
		open.expect(t, "401 unknown", rand.Text())
	})

	t.Run("a silent revocation shows within recheck", func(t *testing.T) {
		token := issue(t)
		open.expect(t, admitted, token)
		assert.Equal(t, []string{"401 unknown"}, open.outcomesAfter(t, token, func(token string) {
			askProvider(t, issuer+"/token/revocation", url.Values{"client_id": {"app"}, "client_secret": {secret}, "token": {token}})
			time.Sleep(time.Second) // recheck
		}))
	})

	t.Run("a token works once it is registered", func(t *testing.T) {
		token := issue(t)
		registered.expect(t, "401 unknown", token)
		require.NoError(t, f.admin().Register(t.Context(), "registered", token))
		registered.expect(t, admitted, token)
		assert.Error(t, f.admin().Register(t.Context(), "registered", rand.Text()))
	})

	t.Run("a revocation through tokengate holds at once", func(t *testing.T) {
		token, bystander := issue(t), issue(t)
		open.expect(t, admitted, token)
		assert.Equal(t, []string{"401 revoked"}, open.outcomesAfter(t, token, func(token string) { f.revoke(admin.RevokeRequest{Token: token}) }))
		open.expect(t, admitted, bystander)
	})
}
