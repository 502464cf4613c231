package generate

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/internal/stack/kube"
)

// download returns the folder of a Go module, which is no dependency of ours.
func download(t *testing.T, module, sum string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", module)
	cmd.Dir = t.TempDir()
	answer, err := cmd.Output()
	require.NoError(t, err, "%s", answer)
	require.Equal(t, sum, gjson.GetBytes(answer, "Sum").Str)
	return gjson.GetBytes(answer, "Dir").Str
}

func startAPIServer(t *testing.T) *kube.Server {
	t.Helper()
	istio := download(t, "istio.io/api@v1.32.0", "h1:37mJvg9I0biYZAEQF+MATs4FNeCpXEIVO3LFpVb6iNM=")
	gateway := download(t, "github.com/envoyproxy/gateway@v1.9.1", "h1:vAVp6/AlBXJ1aOhp1mxL7fNEzVEfjADUguUhm2wzxQY=")
	gateway = filepath.Join(gateway, "charts/gateway-helm/charts/crds/crds/generated/gateway.envoyproxy.io_")

	server, err := kube.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	for _, args := range [][]string{
		{
			"create", "--validate=false", "-f", filepath.Join(istio, "kubernetes/customresourcedefinitions.gen.yaml"),
			"-f", gateway + "envoyextensionpolicies.yaml", "-f", gateway + "envoyproxies.yaml",
		},
		{"create", "namespace", "istio-system"},
	} {
		_, err := server.Kubectl(t.Context(), nil, args...)
		require.NoError(t, err)
	}
	return server
}

func TestManifestsAgainstTheRealCRDs(t *testing.T) {
	server := startAPIServer(t)
	create := func(manifest string) (string, error) {
		return server.Kubectl(t.Context(), []byte(manifest), "create", "--dry-run=server", "--validate=strict", "-o", "json", "-f", "-")
	}
	istio, gateway := generate(t, "", "istio"), generate(t, "", "envoy-gateway")
	await(t, "the CRDs to be served", func() bool {
		_, err := create(istio + "---\n" + gateway)
		return err == nil
	})

	// Each of these would be something else to YAML 1.1, which Kubernetes reads, if it were not quoted.
	const awkward = `{"routes": [{"roles": ["no", "y", "~", "1e3", "010", "0o7", "1_0", "1:30", "2027-01-04", "=", "a: b #c", " é\t", "a\n---\nb", "\u0085\u2028", "{{.}}"],
		"limits": [{"name": "on", "per": "token", "rate": "1/1s", "burst": 123456789, "plans": {"<<": {"rate": "2/1s"}, "1": {"rate": "3/1s"}}}]}]}`
	const pluginConfig, policyConfig = "..0.spec.pluginConfig.routes", "..0.spec.wasm.0.config.routes"
	sum := strings.Repeat("1", 64)
	certificates, err := stack.NewCertificates(t.TempDir())
	require.NoError(t, err)
	for _, form := range []struct{ config, args string }{
		{pluginConfig, "istio"},
		{pluginConfig, "istio --gateway 123 --name true --with-sidecars --stream-idle-timeout 0"},
		{pluginConfig, "istio --sidecar --tcp-ports 5432,6379 --keep-limits --selector app=no,example.com/version=1.0 --module /etc/tokengate.wasm"},
		{pluginConfig, "istio --module oci://registry.example/tokengate:1 --pull-secret pull --sha256 " + sum + " --service-ca-file /etc/ca.pem"},
		{policyConfig, "envoy-gateway --gateway 123 --name true"},
		{policyConfig, "envoy-gateway --service-ca-file " + certificates.CAFile},
		{policyConfig, "envoy-gateway --module oci://registry.example/tokengate:1 --pull-secret pull --sha256 " + sum},
	} {
		stored, err := create(generate(t, awkward, strings.Fields(form.args)...))
		if assert.NoError(t, err, form.args) {
			assert.JSONEq(t, gjson.Get(awkward, "routes").Raw, gjson.Get(stored, form.config).Raw, form.args)
		}
	}

	// The control: one slip in each kind, and the server names them all.
	slips := []string{
		"FAIL_RELOAD", "FAIL_AGAIN", "SIDECAR_INBOUND", "SIDECAR_INWARD", "baseEjectionTime", "firstEjectionTime",
		"DENY", "REFUSE", "hostKeys", "hostNames", "StrategicMerge", "StrategicBlend",
	}
	manifests := generate(t, "", append([]string{"istio"}, sidecar...)...) + "---\n" + gateway
	output, err := create(strings.NewReplacer(slips...).Replace(manifests))
	require.Error(t, err)
	for i := 1; i < len(slips); i += 2 {
		assert.Contains(t, output, slips[i])
	}
}
