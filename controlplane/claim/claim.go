// Package claim holds the rules for a claim's text, whether tokengate or a provider issued the token.
package claim

import (
	"strings"
	"unicode"
)

// ClientPrefix starts the subject of a token that a client holds for itself. No user may have it.
const ClientPrefix = "client:"

// HasControl reports whether a text holds a control character, which no header can carry.
func HasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

// IsOAuthText reports whether a text has only the characters that RFC 6749 allows in a list of
// scopes or in an error (NQSCHAR, appendix A).
func IsOAuthText(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' })
}
