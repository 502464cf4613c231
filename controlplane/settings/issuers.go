package settings

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v4"

	"github.com/tokengate/tokengate/controlplane/provider"
)

const (
	issuersName = "issuers"
	maxIssuers  = 1000
)

// readIssuers reads the list of outside identity providers.
func readIssuers(path string, key, value *yaml.Node) ([]provider.Config, error) {
	r := nestedReader{path: path}
	switch value = resolved(value); {
	case value.Tag == "!!null":
	case value.Kind != yaml.SequenceNode:
		r.fail(key.Line, key.Value, errors.New(`must be a list, with "- name:" at the start of each issuer`))
	case len(value.Content) > maxIssuers:
		r.fail(key.Line, key.Value, fmt.Errorf("must have at most %d issuers", maxIssuers))
	default:
		configs := r.issuers(value.Content)
		return configs, errors.Join(r.mistakes...)
	}
	return nil, errors.Join(r.mistakes...)
}

func (r *nestedReader) issuers(items []*yaml.Node) (configs []provider.Config) {
	nameLines := map[string]int{}
	for _, item := range items {
		entry := issuerEntry{nestedReader: r, line: item.Line}
		var err error
		if entry.lines, err = r.mapping(resolved(item), "an issuer", entry.fields()); err != nil {
			r.fail(item.Line, issuersName, fmt.Errorf("has an item that %w", err))
			continue
		}
		entry.vet()
		if first, taken := nameLines[entry.Name]; taken && entry.Name != "" {
			r.fail(entry.lines["name"], "name", fmt.Errorf("is already taken on line %d", first))
		} else {
			nameLines[entry.Name] = entry.lines["name"]
		}
		configs = append(configs, entry.Config)
	}
	return configs
}
