package admin

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/labstack/echo/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/clients"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/provider"
)

// bodies has what each operation reads and writes, or nil.
var bodies = map[string]struct{ request, answer any }{
	"issueSession":       {IssueRequest{}, Issued{}},
	"listSessions":       {nil, SessionPage{}},
	"changeSessions":     {ChangeRequest{}, Changed{}},
	"inspectToken":       {InspectRequest{}, Inspection{}},
	"registerToken":      {RegisterRequest{}, Registration{}},
	"revoke":             {RevokeRequest{}, Revocation{}},
	"listRevocations":    {nil, RevocationList{}},
	"getLogin":           {nil, Login{}},
	"acceptLogin":        {AcceptRequest{}, Redirect{}},
	"rejectLogin":        {RejectRequest{}, Redirect{}},
	"createClient":       {ClientSettings{}, OAuthClient{}},
	"listClients":        {nil, ClientPage{}},
	"getClient":          {nil, OAuthClient{}},
	"replaceClient":      {OAuthClient{}, OAuthClient{}},
	"rotateClientSecret": {SecretRequest{}, OAuthClient{}},
	"listKeys":           {nil, KeyList{}},
	"addKey":             {KeyRequest{}, Key{}},
	"getActivity":        {nil, Activity{}},
	"runSweep":           {nil, Sweep{}},
	"getLatestSweep":     {nil, Sweep{}},
	"runCheckup":         {CheckupRequest{}, Checkup{}},
}

func newDocument(t *testing.T) object {
	t.Helper()
	document, err := readDocument()
	require.NoError(t, err)
	return document
}

func schemaOf(document object, name string, path ...string) object {
	return at(document, append([]string{"components", "schemas", name}, path...)...)
}

func differences(document object) []string {
	c := &comparison{document: document}
	compareBody := func(where string, holder object, mediaType string, value any) {
		if schema := at(c.resolve(holder), "content", mediaType, "schema"); (schema == nil) != (value == nil) {
			c.differ(where, "has a body on one side only")
		} else if value != nil {
			c.compare(where, schema, reflect.TypeOf(value))
		}
	}
	for _, op := range operations(document) {
		c.isRequest = true
		compareBody(op.id, at(op.definition, "requestBody"), "application/json", bodies[op.id].request)
		c.isRequest = false
		for status := range at(op.definition, "responses") {
			switch response := at(op.definition, "responses", status); {
			case status == "204":
			case status < "300":
				compareBody(op.id+" "+status, response, "application/json", bodies[op.id].answer)
			default:
				compareBody(op.id+" "+status, response, "application/problem+json", httpapi.Problem{})
			}
		}
	}
	return c.differences
}

func TestEverySchemaMatchesItsGoType(t *testing.T) {
	assert.Empty(t, differences(newDocument(t)))
}

func TestTheComparisonFindsEachKindOfDrift(t *testing.T) {
	for want, spoil := range map[string]func(object){
		"issueSession.device: is not in the document": func(d object) { delete(schemaOf(d, "IssueRequest", "properties"), "device") },
		"revoke.jti: is not in the document":          func(d object) { delete(schemaOf(d, "RevokeOutsideToken", "properties"), "jti") },
		"revoke.note: is not in Go":                   func(d object) { schemaOf(d, "RevokeAll", "properties")["note"] = object{} },
		"listKeys 200.keys[].kid: is [integer]":       func(d object) { schemaOf(d, "Key", "properties", "kid")["type"] = "integer" },
		"getActivity 200.totals.refusals{}: is [string]": func(d object) {
			schemaOf(d, "Traffic", "properties", "refusals")["additionalProperties"] = object{"type": "string"}
		},
		"revoke 200.effective_at: is a time on one": func(d object) { delete(schemaOf(d, "Revocation", "properties", "effective_at"), "format") },
		"revoke 200.revoked: is required":           func(d object) { schemaOf(d, "Revocation")["required"] = []any{"revoked", "effective_at"} },
		"inspectToken.issuer: is required":          func(d object) { schemaOf(d, "InspectRequest")["required"] = []any{"token", "issuer"} },
		"revoke 401.title: is optional":             func(d object) { schemaOf(d, "Problem")["required"] = []any{"status"} },
		"addKey: must be closed":                    func(d object) { delete(schemaOf(d, "KeyRequest"), "additionalProperties") },
		"addKey: has a body on one side only":       func(d object) { delete(at(d, "paths", "/v1/keys", "post"), "requestBody") },
	} {
		document := newDocument(t)
		spoil(document)
		assert.Contains(t, strings.Join(differences(document), "\n"), want)
	}
}

func TestTheDocumentsChoicesAndLimitsAreTheHandlers(t *testing.T) {
	document := newDocument(t)
	assert.ElementsMatch(t, slices.Collect(maps.Keys(formats)), schemaOf(document, "Format")["enum"])
	assert.ElementsMatch(t, slices.Collect(maps.Keys(algorithms)), schemaOf(document, "Algorithm")["enum"])
	assert.ElementsMatch(t, slices.Collect(maps.Keys(refuses)), schemaOf(document, "OnMaxSessions")["enum"])
	assert.ElementsMatch(t, clients.GrantTypes, schemaOf(document, "GrantType")["enum"])
	assert.Equal(t, maxReasonLength, schemaOf(document, "Reason")["maxLength"])
	assert.Equal(t, clients.MaxIDLength, schemaOf(document, "ClientID")["maxLength"])
	assert.Equal(t, maxRedirectSize, schemaOf(document, "RedirectURI")["maxLength"])
	assert.Equal(t, maxRedirectURIs, schemaOf(document, "ClientSettings", "properties", "redirect_uris")["maxItems"])
}

func TestEveryOperationIsDescribedWithItsKeysAndTheirRefusals(t *testing.T) {
	adminKey, sessionKey := object{"adminKey": []any{}}, object{"sessionKey": []any{}}
	for _, op := range operations(newDocument(t)) {
		assert.Subset(t, slices.Collect(maps.Keys(op.definition)), []string{"summary", "description", "tags"}, op.id)
		keys, statuses := []any{adminKey, sessionKey}, []string{"401", "503"}
		if !op.takesSessionKey() {
			keys, statuses = keys[:1], append(statuses, "403")
		}
		if op.definition["requestBody"] != nil {
			statuses = append(statuses, "400", "413")
		}
		assert.Equal(t, keys, op.definition["security"], op.id)
		assert.Subset(t, slices.Collect(maps.Keys(at(op.definition, "responses"))), statuses, op.id)
	}
}

func TestAMissingOrSpareHandlerIsRefused(t *testing.T) {
	for want, spoil := range map[string]func(keys object){
		`no operation has the id ["addKey"]`:     func(keys object) { delete(keys, "post") },
		"PUT /v1/keys has no handler of its own": func(keys object) { keys["put"] = object{"operationId": "replaceKeys"} },
		"/v1/keys has no handler of its own":     func(keys object) { keys["put"] = keys["post"] },
	} {
		document := newDocument(t)
		require.NoError(t, new(API).route(echo.New(), document))
		spoil(at(document, "paths", "/v1/keys"))
		assert.ErrorContains(t, new(API).route(echo.New(), document), want)
	}
}

func TestTheDocumentNamesTheServicesIssuers(t *testing.T) {
	document := newDocument(t)
	nameIssuers(document, []provider.Config{{Name: "corp"}, {Name: "legacy", Introspection: provider.Introspection{URL: "https://old.example"}}})
	assert.Equal(t, []any{"local", "corp", "legacy"}, schemaOf(document, "Issuer")["enum"])
	assert.Equal(t, []any{"corp", "legacy"}, schemaOf(document, "OutsideIssuer")["enum"])
	assert.Equal(t, []any{"legacy"}, schemaOf(document, "IntrospectedIssuer")["enum"])
	assert.Contains(t, at(document, "paths"), registrationsPath)

	document = newDocument(t)
	nameIssuers(document, nil)
	assert.Equal(t, object{}, schemaOf(document, "OutsideIssuer", "not"))
	assert.NotContains(t, at(document, "paths"), registrationsPath)
}
