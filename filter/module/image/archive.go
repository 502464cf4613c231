package image

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

// Archive returns the image as an OCI layout in a tar file, which skopeo calls oci-archive.
func Archive(image v1.Image) ([]byte, error) {
	index, indexErr := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{
		Add:         image,
		Annotations: map[string]string{"org.opencontainers.image.ref.name": "latest"},
	}).RawManifest()
	manifest, manifestErr := image.RawManifest()
	config, configErr := image.RawConfigFile()
	layers, layersErr := image.Layers()
	if err := errors.Join(indexErr, manifestErr, configErr, layersErr); err != nil {
		return nil, err
	}
	files := []file{{"oci-layout", []byte(`{"imageLayoutVersion":"1.0.0"}`)}, {"index.json", index}, blob(manifest), blob(config)}
	for _, layer := range layers {
		content, err := compressed(layer)
		if err != nil {
			return nil, err
		}
		files = append(files, blob(content))
	}
	var archive bytes.Buffer
	err := writeTar(&archive, files)
	return archive.Bytes(), err
}

func blob(content []byte) file {
	return file{fmt.Sprintf("blobs/sha256/%x", sha256.Sum256(content)), content}
}

func compressed(layer v1.Layer) ([]byte, error) {
	content, err := layer.Compressed()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}
