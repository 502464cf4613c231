package e2e

import (
	"context"
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/internal/stack"
)

func (s *oauthSite) testAuthlib(t *testing.T) {
	python, err := stack.Find("authlib-python")
	require.NoError(t, err)

	resourceServer := machineClient("authlib-resource")
	resourceServer.Introspect = true
	clients := []admin.ClientSettings{
		resourceServer,
		machineClient("authlib-machine"),
		appClient("authlib-web", webCallback, false),
		appClient("authlib-mobile", webCallback, true),
	}
	for _, algorithm := range jwtAlgorithms {
		client := machineClient("authlib-" + algorithm)
		client.Format, client.Algorithm, client.Audience = "jwt", algorithm, []string{apiAudience}
		clients = append(clients, client)
	}
	secrets := map[string]string{}
	for _, client := range clients {
		secrets[client.ClientID] = s.register(t, client)
	}
	setup, err := json.Marshal(map[string]any{
		"issuer": s.issuer, "gateway": s.fleet.proxies[0].URL(), "password": s.password,
		"redirect_uri": webCallback, "audience": apiAudience, "secrets": secrets,
	})
	require.NoError(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 2*eventually) // requests would wait for ever
	defer cancel()
	script := exec.CommandContext(ctx, python, "testdata/authlib/interop.py")
	// Authlib otherwise insists on https, and requests would obey a proxy variable.
	script.Env = append(script.Environ(), "SITE="+string(setup), "AUTHLIB_INSECURE_TRANSPORT=1", "no_proxy=127.0.0.1")
	output, err := script.CombinedOutput()
	t.Logf("%s", output)
	require.NoError(t, err)
	require.Regexp(t, `Ran [1-9]\d* tests`, string(output))
}
