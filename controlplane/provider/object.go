package provider

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"

	"github.com/tokengate/tokengate/controlplane/claim"
)

// object is a JSON object whose members are decoded only when they are wanted.
type object map[string]jsontext.Value

// parseObject refuses a name that appears twice, at any depth. It gives no error
// because the parser's would quote the text.
func parseObject(raw []byte) (o object, ok bool) {
	if json.Unmarshal(raw, &o) != nil {
		return nil, false
	}
	return o, o != nil
}

// get returns nil for a member that is absent or null.
func (o object) get(name string) jsontext.Value {
	if value := o[name]; value.Kind() != 'n' {
		return value
	}
	return nil
}

func (o object) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return o.get(name) != nil })
}

// text returns "" for a member that is not a string.
func (o object) text(name string) string {
	text, _ := asString(o[name])
	return text
}

func (o object) find(path string) jsontext.Value {
	value, _ := o.follow(path)
	return value
}

// follow returns the value at a path of names joined by dots, and those names. A name
// may hold dots itself, so the longest that exists is taken at each step.
func (o object) follow(path string) (jsontext.Value, []string) {
	if value := o.get(path); value != nil {
		return value, []string{path}
	}
	for dot := strings.LastIndexByte(path, '.'); dot >= 0; dot = strings.LastIndexByte(path[:dot], '.') {
		if value := o.get(path[:dot]); value.Kind() == '{' {
			inner, _ := parseObject(value)
			found, names := inner.follow(path[dot+1:])
			return found, append([]string{path[:dot]}, names...)
		}
	}
	return nil, nil
}

// first returns the claim at the configured path or, if none is configured, at the
// first of the usual paths that has one.
func (o object) first(configured string, usual ...string) jsontext.Value {
	if configured != "" {
		return o.find(configured)
	}
	for _, path := range usual {
		if value := o.find(path); value != nil {
			return value
		}
	}
	return nil
}

func asString(value jsontext.Value) (text string, ok bool) {
	if value.Kind() != '"' {
		return "", false
	}
	plain, err := jsontext.AppendUnquote(make([]byte, 0, 128), value)
	return string(plain), err == nil
}

// asName reads a string or a number, whose digits are kept as sent: a float would
// give two large ids the same name. An absent value is "".
func asName(value jsontext.Value) (string, bool) {
	if value == nil || value.Kind() == '0' {
		return string(value), true
	}
	return asString(value)
}

// asNames reads one name or a list of them, and leaves out items that are no names.
func asNames(value jsontext.Value) []string {
	items := []jsontext.Value{value}
	if value.Kind() == '[' && json.Unmarshal(value, &items) != nil {
		return nil
	}
	var names []string
	for _, item := range items {
		if name, _ := asName(item); name != "" && !claim.HasControl(name) {
			names = append(names, name)
		}
	}
	return names
}
