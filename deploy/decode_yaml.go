package deploy

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tokengate/tokengate/internal/yamlerror"
)

func yamlToJSON(text []byte) ([]byte, error) {
	roots, err := parseYAML(text)
	switch {
	case err != nil:
		return nil, explainSyntax(text, err)
	case len(roots) == 0:
		// Most likely a failed pipe. The default would drop every route's rules.
		return nil, errors.New("it is empty: write {} for a configuration that sets nothing")
	case len(roots) > 1:
		return nil, fmt.Errorf("line %d: a second document starts here, and there can be only one", roots[1].Line)
	case roots[0].Kind != yaml.MappingNode:
		return nil, fmt.Errorf(`line %d: expected a JSON object, or lines of the form "setting: value"`, roots[0].Line)
	}
	var mistakes []error
	walk(roots[0], func(node *yaml.Node) { mistakes = append(mistakes, settleType(node)) })
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	var settings map[string]any
	if err := roots[0].Decode(&settings); err != nil {
		return nil, err
	}
	return json.Marshal(settings)
}

// parseYAML returns the documents that are not empty.
func parseYAML(text []byte) (roots []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; root.Tag != "!!null" {
			roots = append(roots, root)
		}
	}
}

// explainSyntax words a parser's error for someone who knows no YAML grammar.
func explainSyntax(text []byte, err error) error {
	line, cause := yamlerror.Locate(text, err)
	switch {
	case strings.Contains(cause, "unknown anchor"), strings.Contains(cause, "alphabetic or numeric"):
		cause = "a value starts with * or &, so it must be in quotes" // the parser would quote it
	case strings.Contains(cause, "cannot start any token"):
		cause = "YAML has no tabs in indentation, and no unquoted value that starts with `, @ or %"
	case strings.Contains(cause, "mapping values"):
		cause = `unexpected ":": check the indentation, and that each key so far has a plain space after its colon`
	}
	return fmt.Errorf("line %d: %s", line, cause)
}

// settleType keeps keys and dates as text, and refuses what YAML's versions read
// differently: "cookie: off" could switch cookies off, or name one.
func settleType(node *yaml.Node) error {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if key := node.Content[i]; key.Kind == yaml.ScalarNode && key.Tag != "!!merge" {
			// Between braces, a key runs on from such a line into the next.
			if key.Style == 0 && (strings.HasPrefix(key.Value, "//") || strings.HasPrefix(key.Value, "/*")) {
				return fmt.Errorf("line %d: a comment must start with #", key.Line)
			}
			key.Tag, key.Style = "!!str", yaml.DoubleQuotedStyle
		}
	}
	switch tag := node.ShortTag(); {
	case tag == "!!timestamp":
		node.Tag = "!!str"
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
