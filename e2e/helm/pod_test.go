package helm

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

// secrets are by name and key.
type secrets map[string]map[string]string

// A pod is the built service, run as a kubelet would run the release's container,
// but with its volume in a temporary folder and its ports on loopback.
type pod struct {
	addrs  map[string]string // by port name
	client *http.Client
}

func startPod(t *testing.T, r release, stored secrets, trust *tls.Config) *pod {
	t.Helper()
	p := &pod{map[string]string{}, &http.Client{Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}}}
	container, dir := r.container(), t.TempDir()
	moves := []string{container.Get("volumeMounts.0.mountPath").String(), dir}
	for _, port := range container.Get("ports").Array() {
		addr := site.FreeAddr(t)
		p.addrs[port.Get("name").String()] = addr
		moves = append(moves, "listen: :"+port.Get("containerPort").String(), "listen: "+addr)
	}
	moved := strings.NewReplacer(moves...).Replace

	for name, content := range volume(t, r, stored) {
		path := filepath.Join(dir, name)
		require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(moved(content)), 0o400)))
	}
	config, err := os.ReadFile(filepath.Join(dir, "config.yaml"))
	require.NoError(t, err)
	require.Equal(t, 3, strings.Count(string(config), "listen: 127.0.0.1:"), "it listens on the container's ports")

	command := stack.Command{Program: site.Binary, Env: []string{"HOME=/absent", "TMPDIR=/absent"}}
	for _, arg := range container.Get("args").Array() {
		command.Args = append(command.Args, moved(arg.String()))
	}
	for _, variable := range container.Get("env").Array() {
		command.Env = append(command.Env, variable.Get("name").String()+"="+moved(variable.Get("value").String()))
	}
	command.Ready = func(ctx context.Context) error {
		return errors.Join(
			p.probe(ctx, container.Get("startupProbe")), p.probe(ctx, container.Get("livenessProbe")), p.probe(ctx, container.Get("readinessProbe")))
	}
	process, err := stack.Start(t.Context(), command)
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	return p
}

// volume returns the files of the pod's projected volume.
func volume(t *testing.T, r release, stored secrets) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, source := range r.pod().Get("spec.volumes.0.projected.sources").Array() {
		if configMap := r.objects["ConfigMap"]; source.Get("configMap.name").String() == configMap.Get("metadata.name").String() {
			for name, content := range configMap.Get("data").Map() {
				files[name] = content.String()
			}
		}
		for _, item := range source.Get("secret.items").Array() {
			content, found := stored[source.Get("secret.name").String()][item.Get("key").String()]
			require.True(t, found, "no such Secret or key: %s", source)
			files[item.Get("path").String()] = content
		}
	}
	return files
}

func (p *pod) probe(ctx context.Context, probe gjson.Result) error {
	get := probe.Get("httpGet")
	_, err := p.get(ctx, strings.ToLower(get.Get("scheme").String()), get.Get("port").String(), get.Get("path").String(), "")
	return err
}

func (p *pod) get(ctx context.Context, scheme, port, path, key string) (gjson.Result, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+"://"+p.addrs[port]+path, http.NoBody)
	if err != nil {
		return gjson.Result{}, err
	}
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := p.client.Do(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", path, response.Status, body)
	}
	return gjson.ParseBytes(body), err
}

// await returns the first good answer.
func (p *pod) await(t *testing.T, scheme, port, path, key string) (answer gjson.Result) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var err error
		answer, err = p.get(t.Context(), scheme, port, path, key)
		assert.NoError(c, err)
	}, 30*time.Second, 50*time.Millisecond)
	return answer
}
