package install

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/creack/pty"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
)

func TestModuleGoesToAFileOrAPipe(t *testing.T) {
	sh, wasm := newShell(t), site.Read(t, site.Module)
	assert.Equal(t, sumOfMakeBuild(t), sh.run(site.Binary, export...)+"\n")
	assert.True(t, bytes.Equal(wasm, site.Read(t, filepath.Join(sh.dir, "filter.wasm"))))

	piped, sum, err := sh.try(site.Binary, "generate", "module")
	require.NoError(t, err)
	assert.True(t, bytes.Equal(wasm, []byte(piped)))
	assert.Equal(t, sumOfMakeBuild(t), sum)

	assert.Contains(t, sh.fail(site.Binary, "generate", "module", "-o", "absent/filter.wasm"), "absent/filter.wasm")
}

func TestNothingBinaryGoesToATerminal(t *testing.T) {
	for _, kind := range []string{"module", "image"} {
		cmd := exec.CommandContext(t.Context(), site.Binary, "generate", kind)
		terminal, err := pty.Start(cmd)
		require.NoError(t, err)
		shown, _ := io.ReadAll(terminal) // Linux ends it with an error
		require.NoError(t, terminal.Close())
		assert.Error(t, cmd.Wait())
		require.Less(t, len(shown), 1000)
		assert.Contains(t, string(shown), "--output")
	}
}

// requireFilterImage asks of an image what Istio's and Envoy Gateway's fetchers do.
func requireFilterImage(t *testing.T, image v1.Image) {
	t.Helper()
	manifest, err := image.Manifest()
	require.NoError(t, err)
	assert.Equal(t, types.OCIManifestSchema1, manifest.MediaType)
	require.Len(t, manifest.Layers, 1)
	assert.Equal(t, types.OCILayer, manifest.Layers[0].MediaType)

	layer, err := image.LayerByDigest(manifest.Layers[0].Digest)
	require.NoError(t, err)
	compressed, err := layer.Compressed()
	require.NoError(t, err)
	defer compressed.Close()
	plain, err := gzip.NewReader(compressed)
	require.NoError(t, err)
	files := tar.NewReader(plain)
	header, err := files.Next()
	require.NoError(t, err)
	assert.Equal(t, "plugin.wasm", header.Name)
	wasm, err := io.ReadAll(files)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(site.Read(t, site.Module), wasm))
}

func TestImageArchiveIsAnOCILayout(t *testing.T) {
	sh := newShell(t)
	digest, err := v1.NewHash(sh.run(site.Binary, "generate", "image", "--output", "filter.tar"))
	require.NoError(t, err)
	sh.run("tar", "-xf", "filter.tar")
	image, err := layout.Path(sh.dir).Image(digest)
	require.NoError(t, err)
	requireFilterImage(t, image)

	again, _, err := sh.try(site.Binary, "generate", "image")
	require.NoError(t, err)
	assert.True(t, bytes.Equal(site.Read(t, filepath.Join(sh.dir, "filter.tar")), []byte(again)), "it is reproducible")
}

func TestImageIsPushedWithDockersCredentials(t *testing.T) {
	const user, password = "robot", "made-up password"
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if u, p, _ := r.BasicAuth(); u != user || p != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, r)
	}))
	defer server.Close()
	host := server.Listener.Addr().String()
	push := []string{"generate", "image", "--push", "oci://" + host + "/team/filter:v1"}

	sh := newShell(t)
	sh = sh.with("HOME="+sh.dir, "DOCKER_CONFIG="+sh.dir, "XDG_RUNTIME_DIR="+sh.dir, "XDG_CONFIG_HOME="+sh.dir, "REGISTRY_AUTH_FILE=")
	assert.Contains(t, sh.fail(site.Binary, push...), "log in to "+host)

	login := fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
	require.NoError(t, os.WriteFile(filepath.Join(sh.dir, "config.json"), login, 0o600))
	digest := sh.run(site.Binary, push...)
	assert.Equal(t, sh.run(site.Binary, "generate", "image", "-o", "filter.tar"), digest)

	for _, suffix := range []string{":v1", "@" + digest} {
		reference, err := name.ParseReference(host + "/team/filter" + suffix)
		require.NoError(t, err)
		image, err := remote.Image(reference, remote.WithAuth(&authn.Basic{Username: user, Password: password}))
		require.NoError(t, err)
		requireFilterImage(t, image)
	}

	assert.Contains(t, sh.fail(site.Binary, "generate", "image", "--push", host+"/filter"), "REGISTRY/REPOSITORY:TAG")
}
