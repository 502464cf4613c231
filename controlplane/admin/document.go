package admin

import (
	"embed"
	"fmt"
	"io/fs"

	"go.yaml.in/yaml/v4"

	"github.com/tokengate/tokengate/controlplane/provider"
	"github.com/tokengate/tokengate/shared/wire"
)

//go:embed openapi/*.yaml
var documentParts embed.FS

// object is the OpenAPI document, or a part of it.
type object = map[string]any

// readDocument merges the parts. Only a server calls it, so no other command pays for it.
func readDocument() (object, error) {
	names, err := fs.Glob(documentParts, "openapi/*.yaml")
	document := object{}
	for _, name := range names {
		var part object
		text, _ := documentParts.ReadFile(name)
		if err := yaml.Unmarshal(text, &part); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		merge(document, part)
	}
	return document, err
}

func merge(into, part object) {
	for name, value := range part {
		if existing := at(into, name); existing != nil {
			merge(existing, at(part, name))
		} else {
			into[name] = value
		}
	}
}

// at returns the object at a path, or nil.
func at(o object, path ...string) object {
	for _, name := range path {
		o, _ = o[name].(object)
	}
	return o
}

// nameIssuers narrows the document to the issuers that a service has, as it refuses any other.
func nameIssuers(document object, issuers []provider.Config) {
	var outside, introspected []any
	for _, issuer := range issuers {
		outside = append(outside, issuer.Name)
		if issuer.Introspection.URL != "" {
			introspected = append(introspected, issuer.Name)
		}
	}
	for name, values := range map[string][]any{
		"Issuer": append([]any{wire.LocalIssuer}, outside...), "OutsideIssuer": outside, "IntrospectedIssuer": introspected,
	} {
		if schema := at(document, "components", "schemas", name); len(values) > 0 {
			schema["enum"] = values
		} else {
			schema["not"] = object{} // many tools refuse an empty enum
		}
	}
	if len(introspected) == 0 {
		delete(at(document, "paths"), registrationsPath) // no request could be valid
	}
}
