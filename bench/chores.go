package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A chore is a call or a command. Its words in capitals are blanks: see caller.blanks.
type chore struct {
	text    string
	repeats int
	want    string // in a command's output, or in a call's status, Location or body
}

const (
	noContent  = "204 No Content"
	revoked    = `"effective_at"`
	revokedOne = `"revoked":1,`
	// The example of RFC 7636, appendix B.
	authorize = "GET /oauth2/authorize?client_id=service&response_type=code&code_challenge_method=S256&code_challenge=E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
	verifier  = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"

	acceptLogin = `POST /v1/logins/CHALLENGE/accept {"subject":"N"}`
	addKey      = `POST /v1/keys {}`
)

var chores = []chore{
	{`POST /v1/sessions {"subject":"N"}`, 50, hasToken},
	{`GET /v1/sessions?subject=few`, 50, `"total":3}`},
	{`GET /v1/sessions?subject=crowded&limit=1000`, 20, `"total":1000}`},
	{`GET /v1/sessions?client_id=rare`, 3, `"sessions":[]`},
	{`PATCH /v1/sessions?subject=few {"plan":"N"}`, 3, `"changed":3,`},
	{`PATCH /v1/sessions?subject=crowded {"plan":"N"}`, 3, `"changed":1000,`},
	{`POST /v1/inspections {"token":"TOKEN"}`, 50, `"state":"active"`},
	{`POST /v1/inspections {"token":"OUTSIDE"}`, 50, `"state":"active"`},
	{`POST /v1/registrations {"issuer":"corp","token":"OUTSIDE"}`, 50, "201 Created"},
	{`POST /v1/revocations {"token":"TOKEN"}`, 3, revokedOne},
	{`POST /v1/revocations {"session_id":"SESSION"}`, 3, revokedOne},
	{`POST /v1/revocations {"subject":"SUBJECT"}`, 3, revokedOne},
	{`POST /v1/revocations {"client_id":"CLIENT"}`, 3, revoked},
	{`POST /v1/revocations {"issuer":"corp","token":"OUTSIDE"}`, 3, revoked},
	{`POST /v1/revocations {"issuer":"corp","subject":"N"}`, 3, revoked},
	{`GET /v1/revocations`, 50, `"event":"revoke"`},
	{`DELETE /v1/blocks?subject=few`, 50, noContent},
	{`GET /v1/logins/CHALLENGE`, 50, `"client_id":"service"`},
	{acceptLogin, 50, "code="},
	{`POST /v1/logins/CHALLENGE/reject`, 50, "error=access_denied"},
	{`POST /v1/clients {"client_id":"N","grant_types":["client_credentials"]}`, 50, `"client_secret"`},
	{`GET /v1/clients`, 20, `"client_id"`},
	{`GET /v1/clients/service`, 50, `"client_id":"service"`},
	{`PUT /v1/clients/rare {"name":"N","grant_types":["client_credentials"]}`, 3, `"name"`},
	{`POST /v1/clients/CLIENT/secret`, 3, `"client_secret"`},
	{`DELETE /v1/clients/CLIENT`, 3, noContent},
	{`GET /v1/keys`, 50, `"state":"active"`},
	{addKey, 1, `"state":"pending"`},
	{`DELETE /v1/keys/KID`, 1, noContent},
	{`GET /v1/activity`, 50, `"worker_count"`},
	{`POST /v1/sweeps`, 1, `"no_ttl":0,`},
	{`GET /v1/sweeps/latest`, 50, `"no_ttl":0,`},
	{`POST /v1/checkups {}`, 3, "introspection answers"},
	{`GET /healthz`, 50, "ok\n"},
	{`GET /readyz`, 50, "ok\n"},
	{`GET /metrics`, 50, "# TYPE tokengate_"},
	{`GET /openapi.json`, 50, `"paths"`},
	{`GET /console/`, 50, "<title>"},

	{authorize, 50, "login_challenge="},
	{`POST /oauth2/token grant_type=client_credentials`, 50, hasToken},
	{`POST /oauth2/token grant_type=authorization_code&code=CODE&code_verifier=` + verifier, 50, hasToken},
	{`POST /oauth2/token grant_type=refresh_token&refresh_token=REFRESH`, 50, hasToken},
	{`POST /oauth2/introspect token=TOKEN`, 50, `"active":true`},
	{`POST /oauth2/revoke token=TOKEN`, 3, "200 OK"},
	{`POST /oauth2/backchannel-logout logout_token=LOGOUT`, 3, "200 OK"},
	{`POST /oauth2/events EVENT`, 3, "202 Accepted"},
	{`GET /oauth2/jwks`, 50, `"kid"`},
	{`GET /.well-known/oauth-authorization-server`, 50, `"token_endpoint"`},

	{`tokengate version`, 20, "tokengate version"},
	{`tokengate completion bash`, 20, "__start_tokengate"},
	{`tokengate issue --subject N`, 20, "tga_"},
	{`tokengate inspect TOKEN`, 20, " active"},
	{`tokengate revoke --token TOKEN`, 3, "Revoked 1 session."},
	{`tokengate revoke --subject SUBJECT`, 3, "Revoked 1 session."},
	{`tokengate revoke --client-id CLIENT --yes`, 3, "Revoked."},
	{`tokengate sessions --subject few`, 20, clientID},
	{`tokengate sessions --subject crowded`, 20, clientID},
	{`tokengate sessions --client-id rare`, 3, "no live session"},
	{`tokengate sessions change --subject few --plan N`, 3, "Changed 3 sessions."},
	{`tokengate sessions unblock --subject few`, 20, "few can log in."},
	{`tokengate clients`, 20, "client-999"},
	{`tokengate clients create N --grant-types client_credentials`, 20, "Secret"},
	{`tokengate clients show service`, 20, "authorization_code"},
	{`tokengate clients update CLIENT --name renamed`, 3, "renamed"},
	{`tokengate clients rotate-secret CLIENT`, 3, "Secret"},
	{`tokengate clients delete CLIENT --yes`, 3, "Deleted."},
	{`tokengate sweep`, 1, "LARGEST"},
	{`tokengate sweep --latest`, 20, "LARGEST"},
	{`tokengate doctor`, 3, "0 errors"},
	{`tokengate doctor --gateway GATEWAY`, 3, "0 errors"},
	{`tokengate generate envoy`, 20, "http_filters"},
	{`tokengate generate istio`, 20, "WasmPlugin"},
	{`tokengate generate envoy-gateway`, 20, "EnvoyExtensionPolicy"},
	{`tokengate generate module`, 5, "\x00asm"},
	{`tokengate generate image`, 5, "oci-layout"},

	// Last, as it leaves no session for the others.
	{`POST /v1/revocations {"all":true}`, 1, revoked},
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// confirmAllTimed names each operation of an OpenAPI document that no chore calls.
func confirmAllTimed(document []byte, chores []chore) error {
	var api struct{ Paths map[string]map[string]any }
	errs := []error{json.Unmarshal(document, &api)}
	for path, item := range api.Paths {
		delete(item, "parameters")
		for method := range item {
			operation := strings.ToUpper(method) + " " + path
			call := regexp.MustCompile("^" + pathParameter.ReplaceAllString(operation, "[^/ ]+") + "([ ?]|$)")
			if !slices.ContainsFunc(chores, func(c chore) bool { return call.MatchString(c.text) }) {
				errs = append(errs, fmt.Errorf("%s is not timed", operation))
			}
		}
	}
	return errors.Join(errs...)
}
