package filter

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tokengate/tokengate/filter/header"
	"github.com/tokengate/tokengate/shared/words"
)

// cookieValues yields the value of each cookie with that name, in order, less
// blanks and quotes. An empty one is how a cookie is cleared, and is passed over.
func (h *Headers) cookieValues(name string, yield func(value string) bool) {
	for _, line := range h.cookies {
		for line != "" {
			var pair string
			pair, line = words.Cut(line, ';')
			if value, _ := cookieValue(pair, name); value != "" && !yield(value) {
				return
			}
		}
	}
}

// cookieValue reads one pair of a Cookie header (RFC 6265, section 4.2.1). With
// no equals sign, it is the value of a cookie that has no name.
func cookieValue(pair, name string) (value string, named bool) {
	rest, named := strings.CutPrefix(header.Trim(pair), name)
	if !named {
		return "", false
	}
	if value, named = strings.CutPrefix(header.Trim(rest), "="); !named {
		return "", false
	}
	value = header.Trim(value)
	if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
		value = value[1 : len(value)-1]
	}
	return value, true
}

// removeCookies edits out every cookie of those names, and leaves the rest as they are.
func (h *Headers) removeCookies(names []string) {
	edits, found := len(h.Edits), false
	h.edit(Remove, "cookie", nil)
	for _, line := range h.cookies {
		start := len(h.text)
		for pair := range strings.SplitSeq(line, ";") {
			if slices.ContainsFunc(names, func(name string) bool { _, named := cookieValue(pair, name); return named }) {
				found = true
			} else {
				h.text = append(append(h.text, pair...), ';')
			}
		}
		// A header's value may not start or end with a blank.
		if kept := bytes.Trim(bytes.TrimSuffix(h.text[start:], []byte(";")), " \t"); len(kept) > 0 {
			h.edit(Append, "cookie", kept)
		}
	}
	if !found {
		h.Edits = h.Edits[:edits]
	}
}
