package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
)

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
