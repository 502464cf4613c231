// Package helm tests the chart with real Helm, a real API server and the built service.
package helm

import (
	"bytes"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

var (
	chart    = site.Path("deploy/helm/tokengate")
	variants = []string{"least", "secure", "placed", "bare"}
)

func values(variant string) []string { return []string{"--values", "testdata/" + variant + ".yaml"} }

// helm returns standard output, or with an error all that Helm has said.
func helm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	program, err := stack.Find("helm")
	require.NoError(t, err)
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	home := t.TempDir()
	cmd.Env = append(cmd.Environ(), "KUBECONFIG="+home+"/none", "HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String() + stderr.String(), err
	}
	return stdout.String(), nil
}

// template renders the release of the docs, with args on top of the least values.
func template(t *testing.T, args ...string) (string, error) {
	t.Helper()
	return helm(t, slices.Concat([]string{"template", "tokengate", chart, "--namespace", "tokengate"}, values("least"), args)...)
}

// A release has one object of each kind.
type release struct {
	text    []byte
	objects map[string]gjson.Result
}

func render(t *testing.T, args ...string) release {
	t.Helper()
	text, err := template(t, args...)
	require.NoError(t, err, text)
	return release{[]byte(text), site.ByKind(t, text)}
}

func (r release) pod() gjson.Result       { return r.objects["Deployment"].Get("spec.template") }
func (r release) container() gjson.Result { return r.pod().Get("spec.containers.0") }
