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

func TestViews(t *testing.T) {
	d := deploy(t)
	t.Run("one session is ended", d.endOneSession)
	t.Run("all sessions are paged and ended", d.endAllSessions)
	t.Run("a slow answer stays with its question", d.slowAnswers)
	t.Run("a token is explained and revoked", d.inspectTokens)
	t.Run("a client's sessions are ended", d.endClientsSessions)
	t.Run("users' text stays text", d.hostileText)
	if *screenshots != "" {
		t.Run("a minute of traffic is pictured", d.picture)
	}
}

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

	b.press("End session " + tail(phone))
	b.see("No proxy admits its tokens now", "alice · 2 live sessions")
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

func (d *deployment) inspectTokens(t *testing.T) {
	live := d.issue(t, admin.Claims{Subject: "carol", Scope: "read", Device: "tablet"}, admin.Terms{RefreshTTL: "24h"})
	expired := d.issue(t, admin.Claims{Subject: "carol"}, admin.Terms{AccessTTL: "1ms"})
	kicked := d.Login("dave")
	d.issue(t, admin.Claims{Subject: "dave"}, admin.Terms{MaxSessions: 1})

	b := d.console(t)
	b.press("Token")
	for _, c := range []struct{ token, says string }{
		{live.AccessToken[:30], "Refusedmalformed It is not an access token"},
		{expired.AccessToken, "It is past its expiry. The client should refresh it"},
		{live.RefreshToken, "It works only at /oauth2/token"},
		{kicked, "A newer login took its place"},
	} {
		b.submit("Token", c.token)
		b.see(c.says)
	}
	b.look("token-refused")

	for name, token := range map[string]string{"token": live.AccessToken, "token-outside": d.provider.JWT(nil)} {
		require.Equal(t, http.StatusOK, d.use(token))
		b.submit("Token", "Authorization: Bearer "+token+"\n")
		b.see("This token is live", "Scope read")
		b.look(name)
		b.press("Revoke")
		b.press("Revoke it")
		b.see("No proxy admits it now", "It was revoked")
		assert.Equal(t, http.StatusUnauthorized, d.use(token))
		assert.NotContains(t, b.addresses(), token)
	}
}

func (d *deployment) endClientsSessions(t *testing.T) {
	for _, client := range []admin.ClientSettings{
		{ClientID: "billing", Name: "Billing", Scope: "read write", GrantTypes: []string{"client_credentials"}},
		{
			ClientID: "shop/app", Name: "Shop app", Scope: "read", Public: true,
			GrantTypes: []string{"authorization_code", "refresh_token"}, RedirectURIs: []string{"https://shop.example/back"},
		},
	} {
		_, err := d.Admin.CreateClient(t.Context(), client)
		require.NoError(t, err)
	}
	shop := d.issue(t, admin.Claims{Subject: "erin", ClientID: "shop/app"}, admin.Terms{}).AccessToken
	billing := d.issue(t, admin.Claims{Subject: "erin", ClientID: "billing"}, admin.Terms{}).AccessToken

	b := d.console(t)
	b.press("Clients")
	b.see("billing Billing Confidential client_credentials read write", "shop/app Shop app Public")
	b.look("clients")
	b.press("shop/app")
	b.see("Redirect URIs https://shop.example/back", "Refresh TTL 720h")
	b.look("client")

	b.press("End all sessions")
	b.press("Cancel")
	b.await("the dialog to close", func() bool { return b.count("dialog") == 0 })
	assert.Equal(t, http.StatusOK, d.use(shop))
	b.press("End all sessions")
	b.press("End them all")
	b.see("Ended all the client’s sessions")
	assert.Equal(t, http.StatusUnauthorized, d.use(shop))
	assert.Equal(t, http.StatusOK, d.use(billing))
	b.seeRevoked("client shop/app")
}
