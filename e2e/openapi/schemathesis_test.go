// Package openapi_test runs Schemathesis against the admin API of the built service.
package openapi_test

import (
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

var (
	seed     = flag.Int("seed", 1, "Schemathesis's seed")
	examples = flag.Int("examples", 25, "how many random cases each call gets")
)

type target struct {
	*site.Site
	tokens map[string]string // for hooks.py
}

func start(t *testing.T) target {
	t.Helper()
	signer, introspected := providertest.New(t), providertest.New(t)
	config := site.TempFile(t, "issuers:\n"+signer.YAML("corp")+introspected.IntrospectedYAML("legacy"))
	s := site.Start(t, stack.ServiceOptions{Args: []string{"--config", config, "--lease", "10ms"}})
	require.Equal(t, http.StatusOK, s.Status(s.Service.AdminURL()+"/openapi.json", ""), "the document needs no key")
	lasting := providertest.Claims{"exp": time.Now().Add(time.Hour).Unix()}
	return target{s, map[string]string{"local": s.Login("alice"), "corp": signer.JWT(lasting), "legacy": introspected.Opaque(lasting)}}
}

// schemathesis runs every phase with every default check, and returns the report.
func (s target) schemathesis(t *testing.T, address string, args ...string) (string, error) {
	t.Helper()
	program, err := stack.Find("schemathesis")
	require.NoError(t, err)
	tokens, _ := json.Marshal(s.tokens)
	command := exec.CommandContext(t.Context(), program, append([]string{
		"--config-file", site.Path("e2e/testdata/schemathesis/schemathesis.toml"),
		"run", address + "/openapi.json", "--header", "Authorization: Bearer " + s.Keys.Admin, "--seed", strconv.Itoa(*seed),
		"--no-color", "--no-shrink", "--output-sanitize", "false",
		"--request-timeout", "60", "--suppress-health-check", "all", // a slow machine is no fault of the API
	}, args...)...)
	command.Dir = t.TempDir()
	command.Env = append(os.Environ(), "SCHEMATHESIS_HOOKS="+site.Path("e2e/testdata/schemathesis/hooks.py"), "TOKENS="+string(tokens), "PYTHONDONTWRITEBYTECODE=1")
	report, err := command.CombinedOutput()
	return string(report), err
}

func TestSchemathesisFindsNothing(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{
		"keys, whose calls take seconds": {"--include-tag", "keys", "--max-examples", "2"},
		"the rest":                       {"--exclude-tag", "keys", "--max-examples", strconv.Itoa(*examples)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			report, err := s.schemathesis(t, s.Service.AdminURL(), args...)
			t.Log(report)
			require.NoError(t, err)
			for _, phase := range []string{"Examples", "Coverage", "Fuzzing", "Stateful"} {
				assert.Contains(t, report, "✅ "+phase)
			}
		})
	}
}

func TestSchemathesisCatchesAServiceThatStraysFromTheDocument(t *testing.T) {
	t.Parallel()
	s := start(t)
	service, err := url.Parse(s.Service.AdminURL())
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(service)
	stray := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method + " " + r.URL.Path {
		case "GET /v1/keys": // needs no key
			r.Header.Set("Authorization", "Bearer "+s.Keys.Admin)
		case "GET /v1/activity": // answers with something else
			r.URL.Path = "/v1/keys"
		case "DELETE /v1/blocks": // takes any subject
			r.URL.RawQuery = "subject=alice"
		case "GET /v1/clients": // takes no cursor
			r.URL.RawQuery = "cursor=junk"
		}
		proxy.ServeHTTP(w, r)
	}))
	defer stray.Close()

	report, err := s.schemathesis(t, stray.URL, "--phases", "coverage", "--continue-on-failure", "--include-operation-id-regex", "^(listKeys|getActivity|unblockSubject|listClients)$")
	assert.EqualError(t, err, "exit status 1")
	for _, finding := range []string{"without authentication", "Response violates schema", "Schema-violating request accepted", "Schema-valid request rejected"} {
		assert.Contains(t, report, finding)
	}
}
