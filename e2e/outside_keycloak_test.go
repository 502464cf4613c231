//go:build providers

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tokengate/tokengate/e2e/site"
)

// The third takes the audiences of ID and refresh tokens too, so only their kind can refuse them.
const keycloakIssuers = `
issuers:
  - name: signed
    issuer: %[1]s
    audience: [gateway]
    logout_audience: [shop-web]
    recheck: 1s
  - name: introspected
    issuer: %[1]s
    audience: [gateway]
    logout_audience: [shop-web]
    introspection: {url: "%[1]s/protocol/openid-connect/token/introspect", client_id: gateway, client_secret_file: %[2]q}
    recheck: 1s
  - name: lax
    issuer: %[1]s
    audience: [gateway, shop-web, %[1]q]
`

const aliceAtKeycloak = "200 alice-id"

type keycloakSite struct {
	*keycloak
	signed, introspected, lax entrance
}

func TestRealKeycloak(t *testing.T) {
	k := startKeycloak(t)
	f := newOutsideFleet(t, fmt.Sprintf(keycloakIssuers, k.issuer, site.TempFile(t, k.secret)), fleetOptions{
		filter: `,"routes":[{"prefix":"/signed","issuers":["signed"]},{"prefix":"/lax","issuers":["lax"]},
			{"prefix":"/introspected","issuers":["introspected"]}]`,
	})
	k.addRealm(t, f.replicas[0].Options.Listen)
	s := &keycloakSite{k, entranceAt("/signed", f.lanes()), entranceAt("/introspected", f.lanes()), entranceAt("/lax", f.lanes())}
	// The service started before the realm existed.
	first := k.logIn(t, "shop-web").Access
	for _, route := range []entrance{s.signed, s.introspected, s.lax} {
		route.await(t, aliceAtKeycloak, issuerDown, first)
	}

	t.Run("a user's claims arrive with no setting", s.testClaims)
	t.Run("a client's own token works", s.testClientCredentials)
	t.Run("ID and refresh tokens are refused", s.testOtherTokens)
	t.Run("a client with no audience mapper is refused", s.testUnmappedClient)
	t.Run("a logout at Keycloak has ended the token when it returns", s.testLogout)
	t.Run("introspection sees a revocation that Keycloak does not announce", s.testSilentRevocation)
	t.Run("a new key works, and a removed key's cached tokens stop", s.testKeyRotation)
}

func (s *keycloakSite) testClaims(t *testing.T) {
	login := s.logIn(t, "shop-web")
	for name, route := range map[string]entrance{"signed": s.signed, "introspected": s.introspected} {
		identity := route.identity(t, login.Access)
		assert.Subset(t, identity, map[string]string{
			"issuer": name, "subject": "alice-id", "client": "shop-web", "roles": "buyer", "session": login.Session,
		})
		assert.ElementsMatch(t, []string{"openid", "profile", "email"}, strings.Fields(identity["scope"]))
	}
}

func (s *keycloakSite) testClientCredentials(t *testing.T) {
	token := s.as(t, "shop-web", "token", url.Values{"grant_type": {"client_credentials"}}).Access
	for _, route := range []entrance{s.signed, s.introspected} {
		identity := route.identity(t, token)
		assert.Equal(t, "shop-web", identity["client"])
		assert.NotEmpty(t, identity["subject"])
	}
}

func (s *keycloakSite) testOtherTokens(t *testing.T) {
	login := s.logIn(t, "shop-web")
	for _, token := range []string{login.ID, login.Refresh} {
		s.lax.expect(t, "401 invalid", token)
		assertOnly(t, outcomes(s.signed, token), "401 invalid", "401 audience")
		assertOnly(t, outcomes(s.introspected, token), "401 invalid", "401 unknown")
	}
}

func (s *keycloakSite) testUnmappedClient(t *testing.T) {
	token := s.logIn(t, "unmapped").Access
	s.signed.expect(t, "401 audience", token)
	s.introspected.expect(t, "401 unknown", token)
}

func (s *keycloakSite) testLogout(t *testing.T) {
	ended, kept := s.logIn(t, "shop-web"), s.logIn(t, "shop-web")
	s.signed.expect(t, aliceAtKeycloak, ended.Access)
	s.introspected.expect(t, aliceAtKeycloak, ended.Access)
	s.as(t, "shop-web", "logout", url.Values{"refresh_token": {ended.Refresh}})
	s.signed.expect(t, "401 revoked", ended.Access)
	s.introspected.expect(t, "401 revoked", ended.Access)

	s.signed.expect(t, aliceAtKeycloak, kept.Access)
	s.administer(t, http.MethodPost, "/shop/users/alice-id/logout", "")
	s.signed.expect(t, "401 revoked", kept.Access)
	time.Sleep(time.Second) // or Keycloak may count the next login as older than that
}

func (s *keycloakSite) testSilentRevocation(t *testing.T) {
	token := s.logIn(t, "shop-web").Access
	s.introspected.expect(t, aliceAtKeycloak, token)
	s.as(t, "shop-web", "revoke", url.Values{"token": {token}})
	time.Sleep(time.Second) // recheck
	s.introspected.expect(t, "401 unknown", token)
	s.signed.expect(t, aliceAtKeycloak, token) // a signature says nothing of it
}

func (s *keycloakSite) testKeyRotation(t *testing.T) {
	oldKey := s.addKey(t, "200")
	old := s.logIn(t, "shop-web").Access
	s.signed.await(t, aliceAtKeycloak, "401 invalid", old)
	s.addKey(t, "300")
	next := s.logIn(t, "shop-web").Access
	s.signed.await(t, aliceAtKeycloak, "401 invalid", next) // the first fetch began a cool-down
	s.signed.expect(t, aliceAtKeycloak, old)

	s.administer(t, http.MethodDelete, oldKey, "")
	s.signed.await(t, "401 invalid", aliceAtKeycloak, old)
	s.signed.expect(t, aliceAtKeycloak, next)
}
