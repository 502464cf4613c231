package route

import (
	"strings"

	"github.com/tokengate/tokengate/filter/header"
	"github.com/tokengate/tokengate/shared/words"
)

// isMethod refuses lower case, which some servers fold and others do not.
func isMethod(method string) bool {
	for i := range len(method) {
		if method[i] < 'A' || method[i] > 'Z' {
			return header.IsToken(method) && method == strings.ToUpper(method)
		}
	}
	return method != ""
}

// cutMethodParameter finds the next _method in a query, and returns its raw value.
func cutMethodParameter(query string) (value, rest string, found bool) {
	for query != "" {
		end := 0
		for end < len(query) && query[end] != '&' && query[end] != ';' && query[end] != '#' {
			end++
		}
		pair := query[:end]
		query = query[min(end+1, len(query)):]
		if namesMethod(pair) {
			_, value, _ = strings.Cut(pair, "=")
			return value, query, true
		}
	}
	return "", "", false
}

// namesMethod reports whether some parser reads a pair's name as _method. PHP turns
// dots, spaces and brackets into underscores and stops at a NUL; others take
// _method[] for a list.
func namesMethod(pair string) bool {
	c, rest := cutQueryByte(pair)
	prefixed := false
	for c == '_' || c == '.' || c == ' ' || c == '[' {
		prefixed = true
		c, rest = cutQueryByte(rest)
	}
	if !prefixed {
		return false
	}
	for _, letter := range []byte("method") {
		if c|0x20 != letter {
			return false
		}
		c, rest = cutQueryByte(rest)
	}
	return c == 0 || c == '=' || c == '[' || c == ']' || c == ' '
}

// cutQueryByte decodes the first byte of text, or returns zero at its end.
func cutQueryByte(text string) (c byte, rest string) {
	switch {
	case text == "":
		return 0, ""
	case text[0] == '+':
		return ' ', text[1:]
	case text[0] == '%' && len(text) >= 3 && hexValue(text[1]) != notHex && hexValue(text[2]) != notHex:
		return hexValue(text[1])<<4 | hexValue(text[2]), text[3:]
	}
	return text[0], text[1:]
}

func queryOf(target string) string {
	_, query := words.Cut(target, '?')
	return query
}
