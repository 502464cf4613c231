package deploy

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"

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
