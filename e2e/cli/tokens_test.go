package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/e2e/site"
)

func TestATokenIsTakenAsItIsPasted(t *testing.T) {
	_, u := deploy(t)
	token := strings.TrimSuffix(u.ok("issue --subject alice"), "\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(token + "\r\n")
	require.NoError(t, err)

	for _, text := range []string{
		token, token + "\n", token + "\r\n\r\n", "\ufeff" + token, "  Bearer " + token + " ", "authorization: bearer\t" + token, `"` + token + `"`, utf16,
	} {
		assert.Regexp(t, `State +active\n(?s:.*)Subject +alice\n`, u.piping(text).ok("inspect"), "%q", text)
	}
	assert.Contains(t, u.ok("inspect Bearer "+token), "alice")
	assert.Equal(t, "alice", decode[admin.Inspection](t, u.ok("inspect --json --token", "Bearer "+token+"\r")).Subject)

	assert.Equal(t, "Revoked 1 session. No proxy admits it now.\n", u.piping("\ufeffBearer "+token+"\r\n").ok("revoke"))
	assert.Equal(t, 3, u.run("inspect", token).code)

	u.piping("\r\n").fails(2, "standard input has no token", "revoke --token -")
	u.fails(2, "it is blank", "inspect --token", "")
}

func TestInspectSaysWhyATokenIsRefused(t *testing.T) {
	idp := providertest.New(t)
	s, u := deploy(t, "--lease", "10ms", "--config", site.TempFile(t, "issuers:\n"+idp.YAML("corp")))
	issue := func(flags string) admin.Issued { return decode[admin.Issued](t, u.ok("issue --json "+flags)) }
	revoked, kicked := s.Login("ann"), s.Login("bob")
	u.ok("revoke --subject ann")
	refreshable := issue("--subject bob --max-sessions 1 --refresh-ttl 1h")
	secret := decode[admin.OAuthClient](t, u.ok("clients create job --grant-types client_credentials --json")).ClientSecret

	for token, want := range map[string]string{
		revoked:     `revoked\nWhy +It was revoked`,
		kicked:      `kicked\nWhy .*max_sessions`,
		revoked[:9]: `malformed\nWhy .*cut short`,
		secret:      `malformed\nWhy .*client's secret`,
		issue("--subject cy --access-ttl 1ms").AccessToken: `expired\nWhy +It is past its expiry`,
		idp.JWT(providertest.Claims{"aud": "account"}):     `audience\nWhy .*audience.*\nHint .*audience mapper`,
	} {
		r := u.piping(token).run("inspect")
		assert.Equal(t, result{3, r.stdout, ""}, r)
		assert.Regexp(t, `^State +inactive\nReason +`+want, r.stdout)
		assert.NotContains(t, r.stdout, token)
	}
	assert.Contains(t, u.ok("inspect", refreshable.RefreshToken), "refresh token, which proxies refuse")
	assert.Regexp(t, `Issuer +corp\nSubject +alice`, u.ok("inspect --issuer corp", idp.JWT(nil)))

	// A terminal's own line editing would cut this one short.
	large := idp.JWT(providertest.Claims{"padding": strings.Repeat("x", 4500)})
	screen := u.atTerminal("inspect")
	assert.Equal(t, 0, screen.answer("Paste", "Bearer "+large+"x\x7f\r\r"), screen)
	assert.NotContains(t, screen.String(), large[:20])
	assert.Equal(t, 130, u.atTerminal("inspect").answer("Paste", "\x03"))
}

func TestManyTokensAreDoneTogetherAndFailuresAreNamedByLine(t *testing.T) {
	s, u := deploy(t)
	lines := make([]string, 300)
	for i := range lines {
		lines[i] = s.Login(fmt.Sprint("user", i))
	}
	good := strings.Join(lines, "\r\n")
	assert.Equal(t, 300, strings.Count(u.piping(good).ok("inspect"), " active "))

	lines[4], lines[6], lines[200], lines[201] = lines[4][:30], "", "tga_x", "tga_y"
	r := u.piping(strings.Join(lines, "\n")).run("revoke --token - --json")
	assert.Equal(t, 1, r.code)
	assert.Regexp(t, `^tokengate: line 5: .*damaged.*\ntokengate: lines 201-202: .*\ntokengate: 3 of 299 tokens may still be live`, r.stderr)
	answers := strings.Split(strings.TrimSpace(r.stdout), "\n")
	require.Len(t, answers, 299)
	assert.Regexp(t, `^{"line":5,"error":`, answers[4])
	assert.Regexp(t, `^{"line":8,"revoked":1,"effective_at":`, answers[6])

	r = u.piping(good).run("inspect")
	assert.Equal(t, 3, r.code)
	assert.Equal(t, 4, strings.Count(r.stdout, " active "))
	assert.Regexp(t, `\n7 +active .* user6 `, r.stdout)
	assert.Contains(t, u.piping(good).ok("revoke"), "Revoked 300 tokens, of which 296 had no live session.")

	u.with("TOKENGATE_ADMIN_KEY=wrong").piping(good).fails(4, "lines 1-300: this call needs TOKENGATE_ADMIN_KEY", "revoke")
}
