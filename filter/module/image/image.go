// Package image wraps the Wasm module in an OCI image, with no container engine.
package image

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// New returns an ordinary image whose one layer holds plugin.wasm. Istio and Envoy
// Gateway both look for that first (extractOCIStandardImage in each one's
// imagefetcher.go), and it needs no registry support for artifacts. It holds no
// time, so a module always has the same digest.
func New(wasm []byte) (v1.Image, error) {
	var files bytes.Buffer
	if err := writeTar(&files, []file{{"plugin.wasm", wasm}}); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	// A platform is required. The module runs on any, and neither fetcher reads it.
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"}})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(mutate.ConfigMediaType(mutate.MediaType(base, types.OCIManifestSchema1), types.OCIConfigJSON), layer)
}

// ParseTag takes a name in full, so that a slip sends nothing to Docker Hub or to "latest".
func ParseTag(text string, plainHTTP bool) (name.Tag, error) {
	options := []name.Option{name.StrictValidation}
	if plainHTTP {
		options = append(options, name.Insecure)
	}
	text = strings.TrimPrefix(text, "oci://")
	tag, err := name.NewTag(text, options...)
	if err != nil || strings.Contains(text, "//") { // "https:" would pass for a registry
		// The parser's own message would quote any password in the name.
		return name.Tag{}, errors.New("must be REGISTRY/REPOSITORY:TAG, such as registry.example/tokengate-filter:v1, with the repository in lower case")
	}
	return tag, nil
}

// Push uses the credentials that "docker login" or "podman login" has left.
func Push(ctx context.Context, image v1.Image, tag name.Tag) error {
	err := remote.Write(tag, image, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	if refusal, ok := errors.AsType[*transport.Error](err); ok &&
		(refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden) {
		err = fmt.Errorf("%w\nlog in to %s with docker or podman, or point DOCKER_CONFIG at a folder with a config.json", err, tag.RegistryStr())
	}
	if err != nil {
		return fmt.Errorf("push %s: %w", tag, err)
	}
	return nil
}

type file struct {
	name    string
	content []byte
}

func writeTar(w io.Writer, files []file) error {
	archive := tar.NewWriter(w)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Mode: 0o644, Size: int64(len(f.content))}); err != nil {
			return err
		}
		if _, err := archive.Write(f.content); err != nil {
			return err
		}
	}
	return archive.Close()
}
