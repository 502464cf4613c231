package generate

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/internal/stack"
)

func TestAConfigurationIsTheSameHoweverItWasSaved(t *testing.T) {
	const asJSON = "{\n\t\"audience\": [\"2027-01-04\"],\n\t\"routes\": [{\"prefix\": \"\\/a\", \"roles\": [\"Zo\\u00eb\"]}, {\"prefix\": \"/b\", \"roles\": [\"Zoë\"]}]\n}\n"
	const asYAML = "audience: [2027-01-04]\nroutes:\n  - &a {prefix: /a, roles: [Zoë]} # a note\n  - {<<: *a, prefix: /b}\n"
	utf16 := func(text string) string {
		text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return text
	}
	want := generate(t, asJSON, "istio")
	require.Contains(t, want, `"2027-01-04"`)
	for name, config := range map[string]string{
		"YAML":                  asYAML,
		"JSON with a BOM":       "\uFEFF" + asJSON,
		"JSON from PowerShell":  utf16(strings.ReplaceAll(asJSON, "\n", "\r\n")),
		"YAML from PowerShell":  utf16(strings.ReplaceAll(asYAML, "\n", "\r\n")),
		"YAML between markers":  "---\n" + asYAML + "---\n",
		"plain Envoy's cluster": "cluster: other\nkey_env: TOKENGATE_FILTER_KEY\n" + asYAML,
	} {
		assert.Equal(t, want, generate(t, config, "istio"), name)
	}
}

func TestALongValueStaysOnOneLine(t *testing.T) {
	role := strings.Repeat("a long role ", 10) + "indeed"
	for _, target := range []string{"envoy", "istio", "envoy-gateway"} {
		assert.Contains(t, generate(t, "routes: [{prefix: /, roles: ["+role+"]}]", target), role, target)
	}
}

func TestABadConfigurationIsRefusedWithItsCause(t *testing.T) {
	for config, causes := range map[string][]string{
		"cookies: sid\nroutes: [{prefix: admin}]":                           {`"cookies" is not a setting`, `"routes[0].prefix"`},
		"{\n\"audience\": [\"a\", // old\n\"b\"]}":                          {"line 2", "no comments"},
		"{\n\"bloom\": true,\n\"bloom\": false}":                            {"line 3", "duplicate"},
		"{\n\"cookie\": \"Zo\xeb\"}":                                        {"line 2", "UTF-8"},
		"bloom: true\nbloom: false":                                         {"line 2", "already defined"},
		"routes:\n\t- prefix: /":                                            {"line 2", "tabs"},
		"bloom: true\n---\nroutes: [{auth: none}]":                          {"line 3", "second document"},
		"bloom: true\ncookie: off":                                          {"line 2", "off is ambiguous"},
		"limits:\n  - plans: {\n// trials\n      free: {rate: 1/1s}}":       {"line 3", "comment must start with #"},
		"cache_size: 0100":                                                  {"line 1", "leading 0"},
		"routes: [{roles: [!admin x]}]":                                     {"line 1", "starts with !"},
		"routes: [{hosts: [*.example]}]":                                    {"line 1", "starts with *"},
		"routes:\n  - exact: /a\n  - exact: /b\n   auth: none\nbloom: true": {"line 4"},
		"bloom: true\ncookie: Zo\xeb!\nmode: shadow":                        {"line 2", "UTF-8"},
		"routes:":             {`"routes" must be a list`},
		"key_env: not a name": {`"key_env" must be a variable's name`},
		"- prefix: /":         {"line 1", "expected a JSON object"},
		"# all that a failed pipe has left of it\n ": {"it is empty"},
	} {
		stdout, stderr, err := run(t, config, "istio")
		assert.Error(t, err, config)
		assert.Empty(t, stdout, config)
		for _, cause := range causes {
			assert.Contains(t, stderr, cause, config)
		}
	}
}

func TestBadFlagsAreRefusedWithTheirCause(t *testing.T) {
	for args, cause := range map[string]string{
		"istoi":                                      "istoi",
		"envoy --config=":                            "--config is empty",
		"envoy --config absent.yaml":                 "absent.yaml",
		"envoy --upstream http://app:80":             "host and port",
		"envoy --listen 8080":                        "listen address",
		"envoy --module oci://registry.example/a":    "file's path",
		"envoy --sha256 abc":                         "64 hexadecimal digits",
		"istio --service tokengate:8083":             "whole name",
		"envoy --service-ca-file=":                   "--service-ca-file is empty",
		"istio --gateway=":                           "--gateway is empty",
		"istio --namespace=":                         "--namespace is empty",
		"istio --selector app=":                      "must be a label",
		"istio --module oci://registry.example/a@":   "no image's name",
		"istio --module oci://registry.example/a:":   "no image's name",
		"istio --tcp-ports 5432":                     "is for --sidecar",
		"istio --sidecar":                            "--sidecar needs --selector",
		"istio --gateway a --selector b=c":           "not both",
		"istio --name Upper":                         "Kubernetes name",
		"istio --service-ca-file /ca.pem":            "needs --module",
		"istio --module registry.example/a":          "oci://",
		"istio --module https://a:b@files.example/m": "user or password",
		"envoy-gateway --module /tokengate.wasm":     "oci://",
		"envoy-gateway --pull-secret pull":           "--pull-secret is for",
		"envoy-gateway --service-ca-file /dev/null":  "no certificate",
	} {
		stdout, stderr, err := run(t, "", strings.Fields(args)...)
		assert.Error(t, err, args)
		assert.Empty(t, stdout, args)
		assert.Contains(t, stderr, cause, args)
	}
}

func TestAnInlineKeyIsNeverWritten(t *testing.T) {
	for _, target := range []string{"envoy", "istio", "envoy-gateway"} {
		stdout, stderr, err := run(t, `{"cluster": "tokengate", "key": "sesame"}`, target)
		require.NoError(t, err, stderr)
		assert.NotContains(t, stdout+stderr, "sesame")
		assert.Contains(t, stdout, "TOKENGATE_FILTER_KEY")
		assert.Contains(t, stderr, `"key" is left out`)
	}
}

func TestAPrivateKeyBesideTheAuthorityIsNeverWritten(t *testing.T) {
	files, err := stack.NewCertificates(t.TempDir())
	require.NoError(t, err)
	key, keyErr := os.ReadFile(files.KeyFile)
	authority, authorityErr := os.ReadFile(files.CAFile)
	require.NoError(t, errors.Join(keyErr, authorityErr))

	manifest := generate(t, "", "envoy-gateway", "--service-ca-file", site.TempFile(t, string(key)+string(authority)))
	assert.NotContains(t, manifest, "PRIVATE KEY")
	assert.Equal(t, string(authority), site.ByKind(t, manifest)["ConfigMap"].Get(`data.ca\.crt`).Str)
}

func TestTheLargestConfigurationStillFitsTheFilter(t *testing.T) {
	routes := strings.Repeat("  - {prefix: /orders, methods: [GET, PUT], scopes: [read, write]}\n", 10_000)
	var bootstrap map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(generate(t, "routes:\n"+routes, "envoy")), &bootstrap))
	_, mistakes := filter.ParseConfig([]byte(envoy.FilterConfig(bootstrap)["value"].(string)), func(string) string { return "key" })
	assert.Empty(t, mistakes)
}

func TestOutputGoesToAFileAndAMistakeLeavesItAlone(t *testing.T) {
	output := site.TempFile(t, "")
	assert.Empty(t, generate(t, "", "envoy", "--config", site.TempFile(t, guardedAdmin), "--output", output))
	_, _, err := run(t, "bloom: 1", "envoy", "--output", output)
	require.Error(t, err)

	written, err := os.ReadFile(output)
	require.NoError(t, err)
	assert.Equal(t, generate(t, guardedAdmin, "envoy"), string(written))
	assert.Contains(t, string(written), "# The admin port asks for no credentials", "envoy.yaml's comments are kept")
}
