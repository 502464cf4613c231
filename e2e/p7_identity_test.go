package e2e

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/envoy"
)

// bothProtocols returns a lane to each worker, and an HTTP/1.1 client of each proxy.
func (f *fleet) bothProtocols() []*lane {
	return append(f.lanes(), newLane(f.t, f.proxies[0].Envoy, false), newLane(f.t, f.proxies[1].Envoy, false))
}

func identityIn(fields map[string][]string) map[string][]string {
	identity := map[string][]string{}
	for name, values := range fields {
		if strings.Contains(name, "auth") && name != "authorization" && len(values) > 0 {
			identity[name] = values
		}
	}
	return identity
}

// permissive undoes what envoy.yaml does to help, so that only the filter is tested.
func permissive(bootstrap map[string]any) {
	manager := envoy.ConnectionManager(bootstrap)
	delete(manager, "common_http_protocol_options")
	withTrailers := map[string]any{"enable_trailers": true}
	manager["http_protocol_options"] = withTrailers
	envoy.UpstreamCluster(bootstrap)["typed_extension_protocol_options"] = protocol("http_protocol_options", withTrailers)
}

func protocol(name string, options map[string]any) map[string]any {
	const kind = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions"
	return map[string]any{kind: map[string]any{"@type": "type.googleapis.com/" + kind, "explicit_http_config": map[string]any{name: options}}}
}

func TestP7_IdentityHeadersAreTheFiltersOwn(t *testing.T) {
	f := newFleet(t, fleetOptions{edit: permissive})
	forged := http.Header{
		"X-Auth-Subject": {"root", "admin"}, "X-Auth-Roles": {"admin"}, "x-auth-session": {"1"}, "X-AUTH-SCOPE": {"all"},
		"X-Auth-Client": {""}, "X-Auth-Issuer": {"corp"}, "x_auth_subject": {"root"}, "x-auth_roles": {"admin"}, "x.auth.scope": {"all"},
	}

	for _, l := range f.bothProtocols() {
		bare := f.issue(&admin.IssueRequest{Subject: "alice"})
		full := f.issue(&admin.IssueRequest{Subject: "Zoë", ClientID: "web", Scope: "read write", Roles: []string{"user,admin", "ops"}})
		for bearer, want := range map[string]map[string][]string{
			bare.AccessToken: {"x-auth-subject": {"alice"}, "x-auth-session": {bare.SessionID}},
			full.AccessToken: {
				"x-auth-subject": {"Zo%C3%AB"}, "x-auth-session": {full.SessionID}, "x-auth-client": {"web"},
				"x-auth-scope": {"read write"}, "x-auth-roles": {"user%2Cadmin,ops"},
			},
		} {
			for _, path := range []string{"a miss", "a hit"} {
				request := l.request(io.NopCloser(strings.NewReader("body")))
				request.Header, request.Trailer = forged.Clone(), forged.Clone()
				request.Header.Set("Authorization", "Bearer "+bearer)
				request.Header.Set("Other_name", "kept")
				request.Trailer.Set("Checksum", "kept")

				r := l.send(request)
				require.Equal(t, http.StatusOK, r.status, "%s: %v", path, r)
				assert.Equal(t, want, identityIn(r.Headers), path)
				assert.Empty(t, identityIn(r.Trailers), path)
				assert.Equal(t, []string{"kept", "kept"}, slices.Concat(r.Headers["other_name"], r.Trailers["checksum"]), path)
			}
		}
	}

	// Naming a header in Connection asks a proxy to drop it.
	for _, l := range f.bothProtocols()[4:] {
		request := l.request(nil, "Bearer "+f.login("alice"))
		request.Header.Set("Connection", "x-auth-subject")
		assert.Equal(t, "200 alice", l.send(request).String())
	}
}
