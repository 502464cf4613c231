package provider

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// readExtensions returns the chosen claims, nested as they are in the token, or nil.
func readExtensions(o object, paths []string) []byte {
	kept := map[string]any{}
	for _, path := range paths {
		if value, names := o.follow(path); value != nil {
			keep(kept, names, value)
		}
	}
	if len(kept) == 0 {
		return nil
	}
	raw, err := json.Marshal(kept, json.Deterministic(true))
	if err != nil {
		return nil
	}
	return raw
}

func keep(kept map[string]any, names []string, value jsontext.Value) {
	name := names[0]
	if len(names) == 1 {
		kept[name] = value
		return
	}
	if kept[name] == nil {
		kept[name] = map[string]any{}
	}
	if inner, partial := kept[name].(map[string]any); partial { // otherwise all of it is kept already
		keep(inner, names[1:], value)
	}
}
