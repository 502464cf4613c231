package helm

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/internal/stack/kube"
)

const restrictedNamespace = `apiVersion: v1
kind: Namespace
metadata:
  name: tokengate
  labels: {pod-security.kubernetes.io/enforce: restricted}
`

func TestAPIServerAdmitsEachVariantAsRestricted(t *testing.T) {
	server, err := kube.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	_, err = server.Kubectl(t.Context(), []byte(restrictedNamespace), "create", "-f", "-")
	require.NoError(t, err)

	_, err = server.Kubectl(t.Context(), nil, "create", "priorityclass", "urgent", "--value", "1000")
	require.NoError(t, err)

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
