package e2e

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/oauth"
	"github.com/tokengate/tokengate/internal/stack"
)

// Nothing listens at these, as no redirect is followed.
const (
	unservedLoginPage = "http://127.0.0.1/login"
	unservedCallback  = "http://127.0.0.1/callback"
)

// granted is an answer of the token endpoint.
type granted struct {
	oauth.TokenResponse
	Error string `json:"error"`
}

// roundTrip follows no redirect, and decodes the answer unless into is nil.
func roundTrip(t *testing.T, method, target, key, body string, into any) (status int, header http.Header) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, target, strings.NewReader(body))
	require.NoError(t, err)
	request.Close = true // replicas get restarted
	if key == "" {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	} else {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	if into != nil {
		require.NoError(t, json.NewDecoder(response.Body).Decode(into))
	}
	return response.StatusCode, response.Header
}

// callJSON is roundTrip for a call that must succeed.
func callJSON(t *testing.T, method, target, key, body string, into any) {
	t.Helper()
	status, _ := roundTrip(t, method, target, key, body, into)
	require.Less(t, status, http.StatusMultipleChoices, "%s %s", method, target)
}

// anyReplica returns the replicas in turn.
func (f *fleet) anyReplica() *stack.Service { return f.replicas[f.turn.Add(1)%2] }

func (f *fleet) postForm(t *testing.T, path, form string) (answer granted) {
	t.Helper()
	roundTrip(t, http.MethodPost, "http://"+f.anyReplica().Options.Listen+path, "", form, &answer)
	return answer
}

func (f *fleet) callAdmin(t *testing.T, method, path, body string, into any) {
	t.Helper()
	callJSON(t, method, f.anyReplica().AdminURL()+path, f.keys.Admin, body, into)
}

// refreshAs takes a public client's id, or none.
func (f *fleet) refreshAs(t *testing.T, client, refreshToken string) granted {
	t.Helper()
	return f.postForm(t, "/oauth2/token", "grant_type=refresh_token&client_id="+client+"&refresh_token="+refreshToken)
}

func publicApp(id string) admin.ClientSettings {
	return admin.ClientSettings{ClientID: id, Public: true, GrantTypes: []string{"authorization_code", "refresh_token"}, RedirectURIs: []string{unservedCallback}}
}

func redirectedWith(t *testing.T, parameter, location string) string {
	t.Helper()
	parsed, err := url.Parse(location)
	require.NoError(t, err)
	require.True(t, parsed.Query().Has(parameter), location)
	return parsed.Query().Get(parameter)
}

const (
	sampleApp = "app"
	// The verifier and its challenge are from RFC 7636, appendix B.
	sampleVerifier  = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
	sampleAuthorize = "/oauth2/authorize?response_type=code&code_challenge_method=S256&code_challenge=E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM&client_id=" + sampleApp
)

func (f *fleet) beginLogin(t *testing.T) (challenge string) {
	t.Helper()
	_, header := roundTrip(t, http.MethodGet, "http://"+f.anyReplica().Options.Listen+sampleAuthorize, "", "", nil)
	return redirectedWith(t, "login_challenge", header.Get("Location"))
}

func (f *fleet) acceptLogin(t *testing.T, challenge, subject string) (code string) {
	t.Helper()
	var redirect admin.Redirect
	f.callAdmin(t, http.MethodPost, "/v1/logins/"+challenge+"/accept", `{"subject": "`+subject+`"}`, &redirect)
	return redirectedWith(t, "code", redirect.RedirectTo)
}

func (f *fleet) redeemCode(t *testing.T, code string) granted {
	t.Helper()
	return f.postForm(t, "/oauth2/token", "grant_type=authorization_code&code_verifier="+sampleVerifier+"&client_id="+sampleApp+"&code="+code)
}
