package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/e2e/site"
)

func (p *patient) withIssuers(items string) user {
	return p.with("TOKENGATE_CONFIG=" + site.TempFile(p.t, "issuers:\n"+items))
}

func TestDoctorFindsFaultsInIssuers(t *testing.T) {
	p, idp := newPatient(t), providertest.New(t)
	signed, asked := idp.YAML("corp"), idp.IntrospectedYAML("corp")

	slashed := strings.Replace(signed, idp.URL, idp.URL+"/", 1)
	assert.Contains(t, p.withIssuers(slashed).finds("issuer_mismatch", ""), fmt.Sprintf("calls itself %q", idp.URL))
	p.withIssuers(strings.Replace(asked, idp.SecretFile, site.TempFile(t, "wrong"), 1)).finds("issuer_credentials", "")
	idp.SetMode(providertest.EmptyJWKS)
	p.withIssuers(signed).finds("issuer_keys", "")
	idp.SetMode(providertest.Down)
	p.withIssuers(asked).finds("issuer_discovery issuer_introspection", "")

	gullible := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"active": true, "sub": "anyone", "exp": %d}`, time.Now().Unix()+60)
	}))
	defer gullible.Close()
	assert.Contains(t, p.withIssuers(`- {name: open, introspection: {url: "`+gullible.URL+`"}}`).finds("issuer_introspection", ""), "made-up token")
}

func TestDoctorKnowsKeycloaksTwoTraps(t *testing.T) {
	// Like Keycloak with no hostname option, it takes its name from the request.
	keycloak := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_, _ = io.WriteString(w, `{"active": false}`)
		} else {
			fmt.Fprintf(w, `{"issuer": "http://%s/realms/shop"}`, r.Host)
		}
	}))
	defer keycloak.Close()
	p, realm := newPatient(t), keycloak.URL+"/realms/shop"
	issuer := func(name, audience string) user {
		return p.withIssuers(fmt.Sprintf(`- {name: kc, issuer: %q, audience: %s, introspection: {url: "%s/introspect", client_id: gateway}}`, name, audience, realm))
	}
	assert.Contains(t, issuer("https://"+site.FreeAddr(t)+"/realms/shop", "gateway").finds("issuer_mismatch", ""), "hostname option")
	assert.Contains(t, issuer(realm, "account").finds("issuer_audience", ""), "audience mapper")

	unmapped := providertest.New(t).JWT(providertest.Claims{"iss": realm, "aud": "account", "typ": "Bearer"})
	assert.Contains(t, issuer(realm, "gateway").piping(unmapped).finds("token_refused", "--token -"), "add an audience mapper")
}

func TestDoctorSendsASampleOnlyToItsOwnIssuer(t *testing.T) {
	p, first, second := newPatient(t), providertest.New(t), providertest.New(t)
	u := p.withIssuers(first.IntrospectedYAML("first") + second.IntrospectedYAML("second", "token_prefix: two_"))
	second.SetAnswer("two_live", nil)
	foreign := providertest.New(t).JWT(nil)

	for token, codes := range map[string]string{second.JWT(nil): "", "two_live": "", "two_dead": "token_refused", foreign: "token_no_issuer", "tga_own": "token_no_issuer"} {
		assert.NotContains(t, u.piping(token).finds(codes, "--token -"), token)
		assert.Empty(t, first.CallsAbout(token))
	}
	assert.Empty(t, second.CallsAbout(foreign))

	for setting, code := range map[string]string{"registered_only: true": "token_no_issuer", "token_prefx: two_": "setting_invalid"} {
		p.withIssuers(first.IntrospectedYAML("first")+second.IntrospectedYAML("second", setting)).piping("two_live").finds(code, "--token -")
		assert.Empty(t, first.CallsAbout("two_live"))
	}
}
