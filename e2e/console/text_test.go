package console_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

const markup = `"'><img src=//elsewhere.invalid onerror=alert(1)><b>&amp;#?%2F`

// hostile has markup, a direction override, an invisible space and right-to-left letters.
func hostile(field string) string { return field + markup + "\u202Etxt.\u200Bשלום" }

// spelt is how the page must show it.
func spelt(field string) string { return field + markup + "U+202Etxt.U+200Bשלום" }

func (b *tab) seeAsText(view string, fields ...string) {
	b.t.Helper()
	for _, field := range fields {
		b.see(spelt(field))
	}
	assert.Zero(b.t, b.count("main img, main b, main script"), view)
	assert.NotContains(b.t, b.text("body"), "\u202E", view)
	b.look("hostile-" + view)
}

func (d *deployment) hostileText(t *testing.T) {
	long, stacked := strings.Repeat("W", 300), "Z"+strings.Repeat("\u0301", 80)
	const scope = "<script>alert(1)</script>"
	extensions, _ := json.Marshal(map[string]string{"<b>": "\u202E\u0085"})
	claims := admin.Claims{
		Subject: hostile("subject") + long, Username: hostile("username"), ClientID: hostile("client"), Device: hostile("device"),
		Name: hostile("name") + stacked, Plan: hostile("plan"), Roles: []string{hostile("role"), long}, Audience: []string{hostile("audience")},
		Scope: scope, Extensions: extensions,
	}
	fields := []string{"subject", "username", "client", "device", "name", "plan", "role", "audience"}
	session := d.issue(t, claims, admin.Terms{})
	_, err := d.Admin.CreateClient(t.Context(), admin.ClientSettings{
		ClientID: claims.ClientID, Name: claims.Name + long, Scope: scope, Audience: claims.Audience,
		GrantTypes: []string{"authorization_code", "client_credentials"}, RedirectURIs: []string{"https://shop.example/?" + long},
	})
	require.NoError(t, err)

	b := d.console(t)
	b.press("Token")
	b.submit("Token", d.provider.JWT(providertest.Claims{"sub": hostile("subject"), "jti": hostile("jti"), "sid": hostile("sid")}))
	b.seeAsText("outside", "subject", "jti", "sid")
	b.submit("Token", session.AccessToken)
	b.see(scope, "U+202EU+0085")
	b.seeAsText("token", fields...)

	b.press(spelt("subject") + long)
	b.press(spelt("name") + stacked)
	b.seeAsText("sessions", fields...)
	b.press("End all sessions")
	b.paste("Reason", hostile("reason"))
	b.seeAsText("confirm", "subject")
	b.press("End them all")
	b.see("Ended 1 session")
	assert.Equal(t, http.StatusUnauthorized, d.use(session.AccessToken))

	b.press("Clients")
	b.seeAsText("clients", "client", "name")
	b.press(spelt("client"))
	b.seeAsText("client", "client", "name", "audience")

	_, err = d.Admin.Revoke(t.Context(), admin.RevokeRequest{Subject: "frank", Device: claims.Device, ClientID: claims.ClientID, Reason: "a\r\nb\x1b[2J"})
	require.NoError(t, err)
	b.seeRevoked("aU+000DU+000AbU+001B[2J")
	b.seeAsText("revocations", "subject", "reason", "device", "client")
}

// The other tests take silence as proof, so the tab must be able to hear.
func TestTheBrowserRefusesMarkupAndOtherOrigins(t *testing.T) {
	s := site.Start(t, stack.ServiceOptions{})
	b := open(t, s.Service.AdminURL())
	b.see("Admin key")
	assert.Equal(t, "TypeError", eval[string](b, `try { document.body.innerHTML = "<b>" } catch (error) { error.name }`))
	assert.Equal(t, "TypeError", eval[string](b, `fetch(%s, {mode: "no-cors"}).then(() => "sent", (error) => error.name)`, "http://"+s.Upstream))
	for _, complaint := range []string{"TrustedHTML", "connect-src"} {
		b.await(complaint, func() bool {
			b.mu.Lock()
			defer b.mu.Unlock()
			return strings.Contains(strings.Join(b.faults, " "), complaint)
		})
	}
	b.breaksPolicy = true
}
