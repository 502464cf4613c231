// Package terminal talks to a person: tables, questions and progress. No text that
// passes through it can move the cursor, reorder a line or break a table.
package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Escape spells out, as Go would, each character that is not drawn: controls, direction
// marks, and those that hide.
func Escape(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return escaped.String()
}

// EscapeJSON does the same to a JSON text, whose value stays as it is.
func EscapeJSON(text []byte) (escaped []byte) {
	for _, r := range string(text) {
		if unicode.IsGraphic(r) || r < ' ' { // an encoder leaves the latter only between values
			escaped = append(escaped, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}
