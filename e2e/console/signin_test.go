package console_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

func TestOnlyTheAdminKeyOpensTheConsole(t *testing.T) {
	sessionKey := stack.NewKeys().Admin
	s := site.Start(t, stack.ServiceOptions{Env: []string{"TOKENGATE_SESSION_KEY=" + sessionKey}})
	b := open(t, s.Service.AdminURL()+"/console#revocations")
	b.callsFail = true

	b.submit("Admin key", "ключ")
	b.see("That is not the admin key")
	b.submit("Admin key", sessionKey)
	b.see("That is the session key")
	assert.Zero(t, eval[int](b, "sessionStorage.length"))
	b.look("signin")

	b.submit("Admin key", s.Keys.Admin)
	b.see("Nothing has been revoked lately")
	b.do(chromedp.Reload())
	b.press("Clients")
	b.see("No client is registered")
	b.press("Overview")
	b.see("An idle worker does not sync", "No refusal was reported", "No lookup was reported", "no limit is set")
	b.look("empty")
	assert.NotContains(t, b.addresses(), s.Keys.Admin)
	assert.NotContains(t, eval[string](b, "document.documentElement.outerHTML"), s.Keys.Admin)
	assert.Zero(t, eval[int](b, "localStorage.length + document.cookie.length"))

	b.press("Sign out")
	b.see("Admin key")
	assert.Zero(t, eval[int](b, "sessionStorage.length"))
	eval[bool](b, `new Promise((done) => (addEventListener("hashchange", () => done(true)), history.back()))`)
	assert.Equal(t, "Sign in", b.text("h1"))

	b.submit("Admin key", s.Keys.Admin)
	b.see("Sign out")
	s.Service.Kill()
	s.Keys.Admin = stack.NewKeys().Admin
	s.StartReplica(s.Service.Options)
	b.see("no longer accepts your key")
	assert.Zero(t, eval[int](b, "sessionStorage.length"))
}
