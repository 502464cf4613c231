package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

func TestRevokingAClientOrEverythingNeedsAYes(t *testing.T) {
	_, u := deploy(t, "--lease", "10ms")
	for _, command := range []string{"revoke --client-id web", "revoke --all", "revoke --all --issuer local", "clients delete web"} {
		login := func() string {
			u.run("clients create web --introspect") // unless it is there
			return u.ok("issue --subject alice --client-id web")
		}
		token := login()
		u.piping("y\n").fails(2, "add --yes", command)
		for keys, code := range map[string]int{"\r": 1, "no\r": 1, "\x04": 1, "\x03": 130} {
			screen := u.atTerminal(command)
			assert.Equal(t, code, screen.answer("[y/N]", keys), "%s: %q", command, keys)
			assert.Contains(t, screen.String(), "nothing was done")
		}
		u.ok("inspect", token)

		assert.Equal(t, 0, u.atTerminal(command).answer("[y/N]", "y\r"), command)
		assert.Equal(t, 3, u.run("inspect", token).code, command)

		token = login()
		u.ok(command + " --yes")
		assert.Equal(t, 3, u.run("inspect", token).code, command)
	}

	web, other := u.ok("issue --subject bob --client-id web"), u.ok("issue --subject bob")
	assert.Contains(t, u.ok("revoke --subject bob --client-id web"), "Revoked 1 session")
	assert.Equal(t, 3, u.run("inspect", web).code)
	u.ok("inspect", other)
	u.fails(2, "it is blank", "revoke --client-id web --yes --subject", "")
	u.fails(2, "name what to revoke", "revoke --all=false --yes")
}

func TestAnInterruptedRevokeIsNoSuccess(t *testing.T) {
	s, u := deploy(t, "--lease", "10s")

	screen := u.atTerminal("revoke --token " + s.Login("alice"))
	assert.Equal(t, 130, screen.answer("Revoking (", "\x03"))
	assert.Contains(t, screen.String(), "\r\x1b[Ktokengate: interrupted; it may or may not have taken effect")
	assert.NotContains(t, screen.String(), "Revoked")

	screen = u.atTerminal("revoke --token -")
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Contains(t, screen.String(), "Paste") }, eventually, poll)
	_, err := screen.keyboard.WriteString(s.Login("bob") + "\r" + s.Login("cy") + "\r\r")
	require.NoError(t, err)
	assert.Equal(t, 130, screen.answer("Revoking: 0 of 2", "\x03"))
	assert.Regexp(t, `lines 1-2: interrupted\s+tokengate: 2 of 2 tokens may still be live`, screen.String())
}

func TestAnotherServersAnswerIsNoSuccess(t *testing.T) {
	s, u := deploy(t)
	for _, handler := range []http.Handler{
		stack.Echo(), http.NotFoundHandler(), http.RedirectHandler(s.Service.AdminURL()+"/v1/revocations", http.StatusMovedPermanently),
	} {
		server := httptest.NewServer(handler)
		for _, command := range []string{"revoke --subject alice", "clients delete web --yes", "issue --subject alice", "sessions --subject alice", "doctor"} {
			u.fails(5, "something else answered", command, "--url", server.URL)
		}
		server.Close()
	}
}

func TestExitCodesTellFailuresApart(t *testing.T) {
	s, u := deploy(t, "--lease", "10ms")
	for _, command := range []string{"isue", "issue", "issue --subject a --nope", "sessions", "sessions lst", "clients show", "inspect a b", "sweep now", "sweep --url localhost:1"} {
		u.fails(2, "--help", command)
	}
	u.fails(1, `"access_ttl" must be a duration`, "issue --subject a --access-ttl soon")
	u.fails(1, "no client has this id", "clients show nobody")
	u.with("TOKENGATE_ADMIN_KEY=wrong").fails(4, "TOKENGATE_ADMIN_KEY", "clients")
	newUser(t).fails(4, "no admin key", "clients")
	u.fails(5, "connection refused", "clients --url http://"+site.FreeAddr(t))

	s.Redis.Kill()
	u.fails(5, "repeat the command until it succeeds", "revoke --subject alice")

	assert.Regexp(t, `^tokengate version \S+\n$`, u.ok("version"))
	assert.Equal(t, u.ok("version"), u.ok("--version"))
}

func TestATLSAdminPortIsTrustedByCAFile(t *testing.T) {
	certificates, err := stack.NewCertificates(t.TempDir())
	require.NoError(t, err)
	s := site.Start(t, stack.ServiceOptions{TLS: certificates})
	u := newUser(t, "TOKENGATE_URL="+s.Service.AdminURL(), "TOKENGATE_ADMIN_KEY="+s.Keys.Admin)

	u.fails(5, "--ca-file", "clients")
	u.fails(5, "http or https", "clients --url", strings.Replace(s.Service.AdminURL(), "https", "http", 1))
	u.fails(1, "no certificate", "clients --ca-file", site.TempFile(t, "text"))
	u.ok("clients --ca-file", certificates.CAFile)
	assert.Contains(t, u.with("TOKENGATE_CA_FILE="+certificates.CAFile).ok("doctor"), "https://"+s.Service.FilterAddr)
}

func TestATokenInOtherTextIsNotTakenForAProvidersOwn(t *testing.T) {
	corp := providertest.New(t)
	s, u := deploy(t, "--lease", "10ms", "--config", site.TempFile(t, "issuers:\n"+corp.IntrospectedYAML("corp")))
	own := s.Login("alice")
	for _, line := range []string{"TOKEN=" + own, "alice," + own, `{"access_token":"` + corp.JWT(nil) + `"}`} {
		u.piping(line).fails(1, "other text around a token", "revoke")
	}

	opaque := corp.Opaque(nil)
	assert.Contains(t, u.piping(`"`+own+`",`+"\n"+`"`+opaque+`",`).ok("revoke"), "1 were not tokengate's")
	assert.Equal(t, 3, u.run("inspect", own).code)
	assert.Equal(t, 3, u.run("inspect", opaque).code)
}
