// Package generate tests `tokengate generate`, by giving what it writes to real
// Envoy and to a real Kubernetes API server.
package generate

import (
	"bytes"
	"encoding/json/v2"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/e2e/site"
)

const (
	patience = time.Minute // Envoy may be compiling the module
	pause    = 20 * time.Millisecond
)

// run gives the configuration to `tokengate generate` on standard input, unless it is empty.
func run(t *testing.T, config string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), site.Binary, append([]string{"generate"}, args...)...)
	if config != "" {
		cmd.Args, cmd.Stdin = append(cmd.Args, "--config", "-"), strings.NewReader(config)
	}
	var out, notes bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &notes
	err = cmd.Run()
	return out.String(), notes.String(), err
}

func generate(t *testing.T, config string, args ...string) string {
	t.Helper()
	stdout, stderr, err := run(t, config, args...)
	require.NoError(t, err, stderr)
	return stdout
}

func toJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

// get returns the body of an answer of 200, and otherwise nothing.
func get(t *testing.T, url string) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, http.NoBody)
	require.NoError(t, err)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return nil
	}
	return body
}

// await polls on the test's own goroutine, so that the condition may use require.
func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for start := time.Now(); !condition(); time.Sleep(pause) {
		require.Less(t, time.Since(start), patience, "waiting for %s", what)
	}
}

// verdict returns the first status that is not 503, which a busy machine may cause at any time.
func verdict(t *testing.T, s *site.Site, url, token string) (status int) {
	t.Helper()
	await(t, "a verdict", func() bool {
		status = s.Status(url, token)
		return status != http.StatusServiceUnavailable
	})
	return status
}

func revoke(t *testing.T, s *site.Site, token string) {
	t.Helper()
	_, err := s.Admin.Revoke(t.Context(), admin.RevokeRequest{Token: token})
	require.NoError(t, err)
}

const guardedAdmin = `
routes:
  - {exact: /healthz, auth: none}
  - {prefix: /admin, scopes: [admin]}
`

// issueUseAndRevoke expects a gateway whose filter has the routes of guardedAdmin.
func issueUseAndRevoke(t *testing.T, s *site.Site, url string) {
	t.Helper()
	token := s.Login("alice")
	require.Equal(t, http.StatusOK, verdict(t, s, url+"/healthz", ""))
	require.Equal(t, http.StatusUnauthorized, verdict(t, s, url, ""))
	require.Equal(t, http.StatusOK, verdict(t, s, url, token))
	require.Equal(t, http.StatusForbidden, verdict(t, s, url+"/admin", token))
	revoke(t, s, token)
	require.Equal(t, http.StatusUnauthorized, verdict(t, s, url, token))
}
