package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// fields says how to read each key of a nested mapping. An error continues a sentence
// that starts with the key, and never quotes the value.
type fields map[string]func(value *yaml.Node) error

// nestedReader reads the parts of a file that have no flags, and gathers their mistakes.
type nestedReader struct {
	path     string
	mistakes []error
}

func (r *nestedReader) fail(line int, key string, err error) {
	r.mistakes = append(r.mistakes, fmt.Errorf("%s:%d: %q %w", r.path, line, key, err))
}

// mapping reads a mapping, and returns the line of each known key in it.
func (r *nestedReader) mapping(node *yaml.Node, owner string, known fields) (lines map[string]int, err error) {
	if node.Kind != yaml.MappingNode {
		return nil, errors.New(`must hold lines of the form "setting: value"`)
	}
	lines = map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, name := pair[0], strings.ReplaceAll(pair[0].Value, "-", "_")
		switch {
		case known[name] == nil:
			shown, err := unknownKey(key, "is not a setting of "+owner)
			r.fail(key.Line, shown, err)
		case lines[name] != 0:
			r.fail(key.Line, key.Value, errors.New("is given twice"))
		default:
			lines[name] = key.Line
			if err := known[name](resolved(pair[1])); err != nil {
				r.fail(key.Line, key.Value, err)
			}
		}
	}
	return lines, nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

var errBlank = errors.New("has no value: give one, or leave it out")

func scalar(node *yaml.Node) (text string, err error) {
	if text, err = singleValue(node); err == nil && strings.TrimSpace(text) == "" {
		err = errBlank
	}
	return strings.TrimSpace(text), err
}

// one reads a single value.
func one(apply func(value string) error) func(*yaml.Node) error {
	return func(node *yaml.Node) error {
		value, err := scalar(node)
		if err != nil {
			return err
		}
		return apply(value)
	}
}

func verbatim(field *string) func(*yaml.Node) error { return one(text(field)) }

// oneOrMore reads a list, or a single value as a list of one.
func oneOrMore(field *[]string) func(*yaml.Node) error {
	return func(node *yaml.Node) error {
		items := []*yaml.Node{node}
		if node.Kind == yaml.SequenceNode {
			items = node.Content
		}
		if len(items) == 0 {
			return errBlank
		}
		for _, item := range items {
			value, err := scalar(resolved(item))
			switch {
			case resolved(item).Kind != yaml.ScalarNode, item == node && item.Style == 0 && strings.Contains(value, ","):
				return errors.New("must be one value, or a list such as [a, b]")
			case err != nil:
				return err
			}
			*field = append(*field, value)
		}
		return nil
	}
}

func boolean(field *bool) func(*yaml.Node) error {
	return one(func(value string) error {
		switch strings.ToLower(value) {
		case "true", "yes", "on":
			*field = true
		case "false", "no", "off":
		default:
			return errors.New("must be true or false")
		}
		return nil
	})
}

func duration(field *time.Duration, least, most time.Duration) func(*yaml.Node) error {
	return one(func(value string) (err error) {
		if *field, err = time.ParseDuration(value); err != nil || *field < least || *field > most {
			return fmt.Errorf("must be a duration from %v to %v, with a unit such as s, m or h", least, most)
		}
		return nil
	})
}
