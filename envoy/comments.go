package envoy

import (
	"slices"

	"go.yaml.in/yaml/v4"
)

// YAMLLayout is that of envoy.yaml. It folds no line, however long.
var YAMLLayout = yaml.Options(yaml.WithV3Defaults(), yaml.WithIndent(2), yaml.WithLineWidth(-1))

// Commented returns an edited bootstrap as YAML for people: what is left of
// envoy.yaml keeps its order, style and comments.
func Commented(bootstrap map[string]any) ([]byte, error) {
	var edited, original yaml.Node
	if err := edited.Encode(bootstrap); err != nil {
		return nil, err
	}
	if err := yaml.Unmarshal(shipped, &original); err != nil {
		return nil, err
	}
	restyle(&edited, original.Content[0])
	return yaml.Dump(&edited, YAMLLayout)
}

func restyle(node, original *yaml.Node) {
	node.HeadComment, node.LineComment = original.HeadComment, original.LineComment
	if node.Kind != original.Kind || node.Value != original.Value {
		return
	}
	node.Style = original.Style
	if node.Kind == yaml.MappingNode {
		restylePairs(node, original)
		return
	}
	for i := range min(len(node.Content), len(original.Content)) {
		restyle(node.Content[i], original.Content[i])
	}
}

// restylePairs puts new keys last.
func restylePairs(mapping, original *yaml.Node) {
	var kept []*yaml.Node
	added := slices.Collect(slices.Chunk(mapping.Content, 2))
	for old := range slices.Chunk(original.Content, 2) {
		if i := slices.IndexFunc(added, func(pair []*yaml.Node) bool { return pair[0].Value == old[0].Value }); i >= 0 {
			restyle(added[i][0], old[0])
			restyle(added[i][1], old[1])
			kept = append(kept, added[i]...)
			added = slices.Delete(added, i, i+1)
		}
	}
	mapping.Content = slices.Concat(kept, slices.Concat(added...))
}
