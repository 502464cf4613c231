package site

import (
	"encoding/json/v2"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"
)

// ByKind returns the documents of a Kubernetes manifest, as JSON.
func ByKind(t *testing.T, manifest string) map[string]gjson.Result {
	t.Helper()
	documents := map[string]gjson.Result{}
	for decoder := yaml.NewDecoder(strings.NewReader(manifest)); ; {
		var document map[string]any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents
		}
		require.NoError(t, err)
		text, err := json.Marshal(document)
		require.NoError(t, err)
		documents[document["kind"].(string)] = gjson.ParseBytes(text)
	}
}
