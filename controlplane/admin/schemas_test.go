package admin

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// comparison finds where schemas and Go types disagree.
type comparison struct {
	document    object
	isRequest   bool
	differences []string
}

func (c *comparison) differ(where, format string, args ...any) {
	c.differences = append(c.differences, where+": "+fmt.Sprintf(format, args...))
}

// resolve follows a reference. What stands beside it wins.
func (c *comparison) resolve(schema object) object {
	reference, ok := schema["$ref"].(string)
	if !ok {
		return schema
	}
	resolved := object{}
	maps.Copy(resolved, at(c.document, strings.Split(reference, "/")[1:]...))
	maps.Copy(resolved, schema)
	delete(resolved, "$ref")
	return resolved
}

// alternatives returns the schema, or the branches of one that is only a choice.
func (c *comparison) alternatives(schema object) (all []object) {
	schema = c.resolve(schema)
	branches := slices.Concat(listOf(schema["oneOf"]), listOf(schema["anyOf"]))
	if schema["type"] != nil || len(branches) == 0 {
		return []object{schema}
	}
	for _, branch := range branches {
		if branch := c.resolve(branch.(object)); branch["type"] != "null" {
			all = append(all, branch)
		}
	}
	return all
}

func (c *comparison) compare(where string, schema object, t reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	described := map[string]bool{}
	for _, schema := range c.alternatives(schema) {
		types := slices.DeleteFunc(listOf(schema["type"]), func(name any) bool { return name == "null" && c.isRequest })
		switch {
		case !slices.Equal(types, []any{jsonType(t)}):
			c.differ(where, "is %v in the document, and %v in Go", types, t)
			return
		case (t == timeType) != (schema["format"] == "date-time"):
			c.differ(where, "is a time on one side only")
		case t == timeType, t == rawType:
		case t.Kind() == reflect.Slice:
			c.compare(where+"[]", at(schema, "items"), t.Elem())
		case t.Kind() == reflect.Map:
			c.compare(where+"{}", at(schema, "additionalProperties"), t.Elem())
		case t.Kind() == reflect.Struct:
			c.compareMembers(where, schema, t, described)
		}
	}
	for name := range membersOf(t) {
		if !described[name] {
			c.differ(where+"."+name, "is not in the document")
		}
	}
}

func (c *comparison) compareMembers(where string, schema object, t reflect.Type, described map[string]bool) {
	if closed := schema["additionalProperties"] == false; closed != c.isRequest {
		c.differ(where, "must be closed to other members if it is a request, and only then")
	}
	members, required := membersOf(t), listOf(schema["required"])
	for _, name := range required {
		if at(schema, "properties", name.(string)) == nil {
			c.differ(where, "requires %v, which it does not have", name)
		}
	}
	for name := range at(schema, "properties") {
		described[name] = true
		member, exists := members[name]
		isRequired := slices.Contains(required, any(name))
		switch {
		case !exists:
			c.differ(where+"."+name, "is not in Go")
			continue
		case isRequired && member.omissible && len(schema["properties"].(object)) == len(members):
			// Not for one branch of a choice, whose members the others leave out.
			c.differ(where+"."+name, "is required, and Go may omit it")
		case !isRequired && !member.omissible && !c.isRequest:
			c.differ(where+"."+name, "is optional, and Go always sends it")
		}
		c.compare(where+"."+name, at(schema, "properties", name), member.Type)
	}
}

var timeType, rawType = reflect.TypeFor[time.Time](), reflect.TypeFor[jsontext.Value]()

func jsonType(t reflect.Type) string {
	switch value := reflect.Zero(t); {
	case t == timeType, t.Kind() == reflect.String:
		return "string"
	case t == rawType, t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		return "object"
	case t.Kind() == reflect.Slice:
		return "array"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case value.CanInt(), value.CanUint():
		return "integer"
	case value.CanFloat():
		return "number"
	}
	return t.String()
}

type member struct {
	reflect.Type
	omissible bool
}

// membersOf returns a struct's JSON members. Its own hide those of what it embeds.
func membersOf(t reflect.Type) map[string]member {
	if t.Kind() != reflect.Struct {
		return nil
	}
	members, own := map[string]member{}, map[string]member{}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && field.Type.Kind() == reflect.Pointer:
			for name, inner := range membersOf(field.Type.Elem()) {
				members[name] = member{inner.Type, true}
			}
		case field.Anonymous:
			maps.Copy(members, membersOf(field.Type))
		case field.IsExported() && name != "-":
			own[name] = member{field.Type, strings.Contains(options, "omit")}
		}
	}
	maps.Copy(members, own)
	return members
}

// listOf returns a copy of a list, or a list of one value, or none.
func listOf(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return slices.Clone(list)
	}
	return []any{value}
}
