package e2e

import (
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/e2e/site"
)

func TestOutsideProviders(t *testing.T) {
	s := newOutsideSite(t)

	// These read the whole fleet's counters, so each runs alone.
	t.Run("a thousand first uses make one call", s.testOneCallForACrowd)
	t.Run("forgeries never reach a registered_only provider", s.testRegisteredOnly)

	t.Run("a flood stays within the rate, and cached users stay in", s.testProviderFlood)

	var waiting sync.WaitGroup // so that the waits overlap
	waiting.Go(func() { t.Run("P1 holds for JWTs", func(t *testing.T) { s.checkRevocations(t, s.issuers["signed"]) }) })
	waiting.Go(func() {
		t.Run("P1 holds for introspected tokens", func(t *testing.T) { s.checkRevocations(t, s.issuers["introspected"]) })
	})
	waiting.Go(func() { t.Run("a failing provider costs only unseen tokens", s.testProviderOutages) })
	waiting.Go(func() { t.Run("an issuer with no keys yet recovers", s.testKeylessStart) })
	waiting.Go(func() { t.Run("a removed key's cached tokens stop", s.testKeyRemoval) })
	waiting.Go(func() { t.Run("a route takes only its own issuers", s.testIssuersOfRoutes) })
	waiting.Go(func() { t.Run("a JWT stays revoked in every spelling", s.testRevokedSpellings) })
	waiting.Go(func() { t.Run("the upstream can verify a phantom", s.testPhantoms) })
	waiting.Go(func() { t.Run("the CLI revokes by each trait", s.testRevokeCommand) })
	waiting.Wait()

	t.Run("a live stream ends with an outside token", s.testOutsideStreams)
}

func (s *outsideSite) testIssuersOfRoutes(t *testing.T) {
	corp, signed := s.issuers["corp"], s.issuers["signed"]
	token := corp.JWT(providerClaims{"roles": []string{"editor"}})
	corp.expect(t, "200 alice", token)
	assert.Equal(t, map[string]string{"issuer": "corp", "subject": "alice", "client": "web", "scope": "read", "roles": "editor"}, corp.identity(t, token))
	signed.expect(t, "401 issuer", token) // though every worker has it cached

	own := s.login("alice")
	assert.NotContains(t, entrance(s.lanes()).identity(t, own), "issuer")
	assertOnly(t, outcomes(corp.entrance, own), "401 ")
}

func (s *outsideSite) testRevokeCommand(t *testing.T) {
	is := s.issuers["operated"]
	for i, flags := range []string{"--token TOKEN", "--jti j1", "--sid s2", "--subject u3", "--all --yes"} {
		n := strconv.Itoa(i)
		token := is.JWT(providerClaims{"jti": "j" + n, "sid": "s" + n, "sub": "u" + n})
		is.expect(t, "200 u"+n, token)
		command := exec.CommandContext(t.Context(), site.Binary, strings.Fields("revoke --issuer operated "+strings.Replace(flags, "TOKEN", token, 1))...)
		command.Env = []string{"TOKENGATE_URL=" + s.replicas[0].AdminURL(), "TOKENGATE_ADMIN_KEY=" + s.keys.Admin}
		output, err := command.CombinedOutput()
		assert.NoError(t, err, "%s", output)
		is.expect(t, "401 revoked", token)
	}
}

func (s *outsideSite) testOutsideStreams(t *testing.T) {
	corp, legacy := s.issuers["corp"], s.issuers["legacy"]
	bystanders := s.openAll(t, flowRequest{token: corp.JWT(providerClaims{"sub": "listener", "sid": "kept"})})
	signed := s.openAll(t, flowRequest{token: corp.JWT(providerClaims{"sub": "listener", "sid": "ended"})})
	opaque := legacy.Opaque(providerClaims{"sub": "listener"})
	introspected := s.openAll(t, flowRequest{token: opaque})

	s.revoke(admin.RevokeRequest{Issuer: corp.name, SID: "ended"})
	signed.awaitEnd(t)
	introspected.requireFlowing(t)
	s.revoke(admin.RevokeRequest{Token: opaque})
	introspected.awaitEnd(t)
	bystanders.requireFlowing(t)
}
