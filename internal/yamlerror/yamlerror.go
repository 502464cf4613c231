// Package yamlerror places the YAML parser's errors in the text that caused them.
package yamlerror

import (
	"bytes"
	"errors"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Locate returns an error's line, and its cause without the parser's own jargon.
func Locate(text []byte, err error) (line int, cause string) {
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return 1, err.Error()
	}
	lineAt := func(offset int) int { return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n")) }
	if failure.Stage == yaml.ReaderStage { // which knows only an offset
		return lineAt(failure.Mark.Index), failure.Message
	}
	if cause = failure.Message; strings.Contains(cause, "in a YAML tag") { // the parser quotes a part of it
		cause = "a value starts with !, so it must be in quotes"
	}
	// The parser puts the end of a text on a line after its last.
	return min(failure.Mark.Line, lineAt(len(bytes.TrimRight(text, "\r\n")))), cause
}
