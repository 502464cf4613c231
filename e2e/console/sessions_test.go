package console_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
)

func tail(session admin.Issued) string { return session.SessionID[len(session.SessionID)-8:] }

func (d *deployment) endOneSession(t *testing.T) {
	laptop := d.issue(t, admin.Claims{
		Subject: "alice", Device: "laptop", Scope: "read write", Roles: []string{"editor"}, Extensions: []byte(`{"team":9007199254740993}`),
	}, admin.Terms{RefreshTTL: "720h"})
	phone := d.issue(t, admin.Claims{Subject: "alice", Device: "phone"}, admin.Terms{Format: "jwt"})
	d.issue(t, admin.Claims{Subject: "alice", Name: "deploy script"}, admin.Terms{AccessTTL: "8760h"})
	require.Equal(t, http.StatusOK, d.use(phone.AccessToken))

	b := d.console(t)
	b.press("Sessions")
	b.submit("Subject", "alice ")
	b.see("aliceU+0020 has no live sessions")
	b.submit("Subject", "alice")
	b.see("alice · 3 live sessions", "deploy script")
	b.press("laptop")
	b.see("Scope read write Roles editor", `{"team":9007199254740993}`, laptop.SessionID)

	focus := func() string {
		return eval[string](b, `document.activeElement.ariaLabel ?? document.activeElement.innerText`)
	}
	b.await("the Tab key to reach the button", func() bool {
		b.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(chromedp.ModifierShift)))
		return focus() == "End session "+tail(phone)
	})
	b.do(chromedp.KeyEvent(kb.Enter))
	b.see("No proxy admits its tokens now", "alice · 2 live sessions")
	assert.Regexp(t, "^phone", focus(), "the focus stays in the row")
	assert.Equal(t, http.StatusUnauthorized, d.use(phone.AccessToken))
	assert.Equal(t, http.StatusOK, d.use(laptop.AccessToken))
	b.look("sessions")

	b.seeRevoked(phone.SessionID)
	b.see("admin-key:1 ended in the console")
	b.press("alice")
	b.see("alice · 2 live sessions")
}

func (d *deployment) endAllSessions(t *testing.T) {
	var last admin.Issued
	for i := range 60 {
		last = d.issue(t, admin.Claims{Subject: "bob", Device: fmt.Sprint("device ", i)}, admin.Terms{})
	}
	bystander := d.Login("bobby")

	b := d.console(t)
	b.press("Sessions")
	b.submit("Subject", "bob")
	b.see("bob · 60 live sessions")
	for _, rows := range []int{50, 60} {
		b.press("Show more")
		b.await("another page", func() bool { return b.count("summary") == rows })
	}
	assert.NotContains(t, b.text("main"), "Show more")

	for _, key := range []string{kb.Escape, kb.Enter} { // the focus starts on Cancel
		b.press("End all sessions")
		b.see("End all sessions of this subject? bob")
		b.do(chromedp.KeyEvent(key))
		b.await("the dialog to close", func() bool { return b.count("dialog") == 0 })
	}
	assert.NotContains(t, b.addresses(), "/v1/revocations")
	assert.Equal(t, http.StatusOK, d.use(last.AccessToken))

	b.press("End all sessions")
	b.paste("Reason", "stolen laptop")
	b.look("confirm")
	b.press("End them all")
	b.see("Ended 60 sessions", "bob · 0 live sessions")
	assert.Equal(t, http.StatusUnauthorized, d.use(last.AccessToken))
	assert.Equal(t, http.StatusOK, d.use(bystander))
	b.seeRevoked("subject bob 60 admin-key:1 stolen laptop")
	b.look("revocations")
}

func (d *deployment) slowAnswers(t *testing.T) {
	slow, quick := d.Login("slow"), d.Login("quick")
	arrived, gate := make(chan struct{}, 8), make(chan struct{})
	release := sync.OnceFunc(func() { close(gate) })
	defer release()
	b := signIn(t, front(t, d.Site, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Get("subject") == "slow" {
			arrived <- struct{}{}
			<-gate
		}
		return false
	}), d.Keys.Admin)

	b.press("Sessions")
	b.submit("Subject", "slow")
	b.await("the search", func() bool { return len(arrived) == 1 })
	b.submit("Subject", "quick")
	b.see("quick · 1 live session")
	release()
	b.answered("subject=slow")
	assert.NotContains(t, b.text("main"), "slow")

	b.paste("Subject", "slow") // typed, but not searched for
	b.press("End all sessions")
	b.see("this subject? quick")
	b.press("End them all")
	b.see("Ended 1 session")
	assert.Equal(t, http.StatusOK, d.use(slow))
	assert.Equal(t, http.StatusUnauthorized, d.use(quick))

	b.press("Token")
	b.submit("Token", slow)
	b.see("This token is live")
	b.paste("Token", quick)
	assert.NotContains(t, b.text("main"), "Revoke", "a verdict must not stay under another token")
}
