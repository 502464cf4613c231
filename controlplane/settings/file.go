package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tokengate/tokengate/internal/yamlerror"
)

// readFile returns the settings in a YAML file along with any mistakes among
// them. The source is nil if the file cannot be read at all. The issuers, which
// only a file can give, go straight into s.
func (s *Settings) readFile(path string, table []setting) (source, error) {
	pairs, err := readMapping(path)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	type given struct{ value, origin string }
	values := map[string]given{}
	var mistakes []error
	for pair := range slices.Chunk(pairs, 2) {
		key, value := pair[0], pair[1]
		name := strings.ReplaceAll(key.Value, "_", "-")
		origin := fmt.Sprintf("%s:%d: %q", path, key.Line, key.Value)
		known := func(s setting) bool { return name == s.name || s.usage == "" && name == s.name+fileSuffix }

		text, textErr := singleValue(value)
		switch _, twice := values[name]; {
		case name == issuersName && !twice:
			s.Issuers, err = readIssuers(path, key, value)
			values[name], mistakes = given{}, append(mistakes, err)
		case !twice && !slices.ContainsFunc(table, known):
			shown, err := unknownKey(key, "is not a setting")
			mistakes = append(mistakes, fmt.Errorf("%s:%d: %q %w", path, key.Line, shown, err))
		case twice:
			mistakes = append(mistakes, fmt.Errorf("%s is given twice", origin))
		case textErr != nil:
			mistakes = append(mistakes, fmt.Errorf("%s %w", origin, textErr))
		default:
			values[name] = given{text, origin}
		}
	}
	return func(name string) (string, string) { return values[name].value, values[name].origin }, errors.Join(mistakes...)
}

// readMapping returns a file's keys and values in turn.
func readMapping(path string) ([]*yaml.Node, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	var pairs []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(asYAML(text))); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return pairs, nil
		} else if err != nil {
			line, cause := yamlerror.Locate(text, err)
			return nil, explain(text, fmt.Errorf("line %d: %s", line, cause))
		}
		root := document.Content[0]
		if root.Kind != yaml.MappingNode && root.Tag != "!!null" {
			return nil, explain(text, fmt.Errorf("line %d: expected lines of the form \"setting: value\"", root.Line))
		}
		pairs = append(pairs, root.Content...)
	}
}
