package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
)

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

func (d *deployment) manyClients(t *testing.T) {
	const clients = 600
	for i := range clients {
		_, err := d.Admin.CreateClient(t.Context(), admin.ClientSettings{ClientID: fmt.Sprint("many-", i), Introspect: true})
		require.NoError(t, err)
	}
	b := d.console(t)
	b.press("Clients")
	b.see("Show more")
	for b.count("main button[hidden]") == 0 {
		shown := b.count("tbody tr")
		b.press("Show more")
		b.await("more clients", func() bool { return b.count("tbody tr") > shown || b.count("main button[hidden]") > 0 })
	}
	assert.Equal(t, clients, b.count(`a[href*="id=many-"]`))
}
