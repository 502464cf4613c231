package deploy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decode reads a JSON or YAML object, and gives the same values for both.
func decode(text []byte) (settings map[string]any, err error) {
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, err
	}
	// YAML accepts much that is broken JSON, and would take a // comment for text.
	if start := bytes.TrimSpace(text); len(start) == 0 || !strings.ContainsRune("{/", rune(start[0])) {
		if text, err = yamlToJSON(text); err != nil {
			return nil, err
		}
	}
	err = json.Unmarshal(text, &settings)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(text[:syntax.ByteOffset], []byte("\n"))
		return nil, fmt.Errorf("line %d: %w (JSON is UTF-8, with no comments, trailing commas or single quotes)", line, syntax.Err)
	}
	return settings, err
}

func yamlToJSON(text []byte) ([]byte, error) {
	root, err := onlyDocument(text)
	if err != nil {
		return nil, err
	}
	if root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf(`line %d: expected a JSON object, or lines of the form "setting: value"`, root.Line)
	}
	var mistakes []error
	walk(root, func(node *yaml.Node) { mistakes = append(mistakes, settleType(node)) })
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	var settings map[string]any
	if err := root.Decode(&settings); err != nil {
		return nil, err
	}
	return json.Marshal(settings)
}

func onlyDocument(text []byte) (root *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			// Most likely a failed pipe. The default would drop every route's rules.
			return nil, errors.New("it is empty: write {} for a configuration that sets nothing")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil && strings.Contains(err.Error(), "unknown anchor"): // which quotes the value
			return nil, errors.New("a value starts with *, so it must be in quotes")
		case err != nil:
			return nil, err
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document starts here, and there can be only one", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// settleType keeps keys and dates as text, and refuses what YAML's versions read
// differently: "cookie: off" could switch cookies off, or name one.
func settleType(node *yaml.Node) error {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if key := node.Content[i]; key.Kind == yaml.ScalarNode && key.Tag != "!!merge" {
			key.SetString(key.Value)
			key.Style = yaml.DoubleQuotedStyle
		}
	}
	switch tag := node.ShortTag(); {
	case tag == "!!timestamp":
		node.SetString(node.Value)
	case !strings.HasPrefix(tag, "!!"):
		return fmt.Errorf("line %d: a value starts with !, so it must be in quotes", node.Line)
	case node.Kind != yaml.ScalarNode || node.Style != 0:
	case slices.Contains([]string{"yes", "no", "on", "off"}, strings.ToLower(node.Value)):
		return fmt.Errorf("line %d: %s is ambiguous: write true or false, or put it in quotes", node.Line, node.Value)
	case tag == "!!int" && len(node.Value) > 1 && node.Value[0] == '0':
		return fmt.Errorf("line %d: a number with a leading 0 is ambiguous: drop the 0, or put it in quotes", node.Line)
	}
	return nil
}
