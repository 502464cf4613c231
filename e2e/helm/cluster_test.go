package helm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack/kube"
)

const prerequisites = `apiVersion: v1
kind: Namespace
metadata:
  name: tokengate
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000
`

func TestAPIServer(t *testing.T) {
	server, err := kube.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	_, err = server.Kubectl(t.Context(), []byte(prerequisites), "create", "-f", "-")
	require.NoError(t, err)

	t.Run("takes the documented install", func(t *testing.T) { installAsDocumented(t, server) })
	t.Run("admits each variant as restricted", func(t *testing.T) { applyEachVariant(t, server) })
}

func installAsDocumented(t *testing.T, server *kube.Server) {
	t.Helper()
	_, example, _ := strings.Cut(string(site.Read(t, site.Path("docs/kubernetes.md"))), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	access, err := server.Kubectl(t.Context(), nil, "config", "view", "--raw", "--flatten")
	require.NoError(t, err)
	valuesFile, accessFile := filepath.Join(t.TempDir(), "values.yaml"), filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, errors.Join(os.WriteFile(valuesFile, []byte(example), 0o600), os.WriteFile(accessFile, []byte(access), 0o600)))

	notes, err := helm(t, "upgrade", "--install", "shop", chart, "--namespace", "tokengate", "--values", valuesFile, "--kubeconfig", accessFile)
	require.NoError(t, err, notes)
	assert.Contains(t, notes, "port-forward service/shop-tokengate")
	_, err = server.Kubectl(t.Context(), nil, "get", "--namespace", "tokengate", "service,deployment,networkpolicy", "shop-tokengate")
	assert.NoError(t, err)
}

func applyEachVariant(t *testing.T, server *kube.Server) {
	t.Helper()
	apply := func(r release) error {
		_, err := server.Kubectl(t.Context(), r.text, "apply", "--server-side", "--validate=strict", "--warnings-as-errors", "-f", "-")
		return err
	}
	// Pod Security refuses only pods, and there is no controller here to make one.
	createPod := func(r release) error {
		pod := fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "one"}, "spec": %s}`, r.pod().Get("spec").Raw)
		_, err := server.Kubectl(t.Context(), pod, "create", "--namespace", "tokengate", "--dry-run=server", "--validate=strict", "-f", "-")
		return err
	}
	for _, variant := range variants { // each upgrades the last
		r := render(t, values(variant)...)
		assert.True(t, r.container().Get("securityContext.readOnlyRootFilesystem").Bool(), "which restricted does not ask for")
		require.NoError(t, apply(r), variant)
		// Admission finds the service account and the priority class through caches.
		require.EventuallyWithT(t, func(c *assert.CollectT) { assert.NoError(c, createPod(r), variant) }, time.Minute, 100*time.Millisecond)
	}

	asRoot := render(t, "--set", "podSecurityContext.runAsUser=0")
	assert.ErrorContains(t, createPod(asRoot), `violates PodSecurity "restricted`, "a control")
	misspelt := render(t, "--set", "tolerations[0].operater=Exists")
	assert.ErrorContains(t, apply(misspelt), "operater", "a control")
}
