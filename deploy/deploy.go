// Package deploy turns one filter configuration into configuration for Envoy, Istio
// or Envoy Gateway. What it writes never holds the filter key, only the name of the
// variable that does. Its errors name the flags of `tokengate generate`.
package deploy

import (
	"bytes"
	"embed"
	"fmt"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v4"

	"github.com/tokengate/tokengate/envoy"
)

// Output is generated configuration.
type Output struct {
	YAML  []byte
	Notes []string // what was changed, and what is left for the user to do
}

func (o *Output) note(format string, args ...any) {
	o.Notes = append(o.Notes, fmt.Sprintf(format, args...))
}

//go:embed *.yaml.tmpl
var templateFiles embed.FS

// In these, every value goes through "yaml", so that a user's text stays text.
var templates = template.Must(template.New("").
	Funcs(template.FuncMap{"yaml": toYAML, "indent": indent}).
	ParseFS(templateFiles, "*"))

func (o *Output) render(name string, data any) error {
	var text bytes.Buffer
	err := templates.ExecuteTemplate(&text, name+".yaml.tmpl", data)
	o.YAML = text.Bytes()
	return err
}

// toYAML keeps each string on one line, so that indenting cannot change it.
func toYAML(value any) (string, error) {
	var node yaml.Node
	if err := node.Encode(value); err != nil {
		return "", err
	}
	walk(&node, func(n *yaml.Node) {
		if strings.ContainsAny(n.Value, "\n\u2028\u2029") {
			n.Style = yaml.DoubleQuotedStyle
		}
	})
	text, err := yaml.Dump(&node, envoy.YAMLLayout)
	return strings.TrimSuffix(string(text), "\n"), err
}

// indent starts a block on a new line.
func indent(spaces int, text string) string {
	return strings.ReplaceAll("\n"+text, "\n", "\n"+strings.Repeat(" ", spaces))
}

func walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		walk(child, visit)
	}
}
