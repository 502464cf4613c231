package admin

import (
	"regexp"

	"github.com/tokengate/tokengate/shared/token"
)

var tokenLike = regexp.MustCompile(token.Prefix + `[\w-]{16,}`)

// Redact takes tokens out of text that is bound for a log or a terminal.
func Redact(text string) string { return tokenLike.ReplaceAllString(text, token.Prefix+"...") }
