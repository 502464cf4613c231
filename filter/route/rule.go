package route

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokengate/tokengate/shared/words"
)

// rule is a pattern less its hosts, which decide the trees that it is put in.
type rule struct {
	index   int
	methods []string // nil takes any
	path    string   // as a client sends it; empty takes any
	exact   bool
}

func newRule(index int, pattern Pattern) *rule {
	r := &rule{index: index, exact: pattern.Exact != ""}
	if pattern.Prefix != "/" {
		r.path = escape(cmp.Or(pattern.Exact, pattern.Prefix))
	}
	for _, method := range pattern.Methods {
		r.methods = append(r.methods, strings.ToUpper(method))
	}
	// Servers answer HEAD by running the handler for GET.
	if slices.Contains(r.methods, "GET") {
		r.methods = append(r.methods, "HEAD")
	}
	return r
}

// escape encodes what a configuration may write raw but a request may not.
func escape(path string) string {
	const digits = "0123456789ABCDEF"
	var text []byte
	for _, c := range []byte(path) {
		if c == ' ' || c >= utf8.RuneSelf {
			text = append(text, '%', digits[c>>4], digits[c&15])
		} else {
			text = append(text, c)
		}
	}
	return string(text)
}

// isSpeltIn reports whether path is spelt as the rule is, so that all servers agree.
func (r *rule) isSpeltIn(path string) bool {
	n := len(r.path)
	if len(path) < n || len(path) > n && (r.exact || path[n] != '/' && r.path[n-1] != '/') {
		return false
	}
	return words.Equal(path[:n], r.path) || equalButForHexCase(path[:n], r.path)
}

func equalButForHexCase(a, b string) bool {
	for i := range len(a) {
		inEscape := i >= 1 && b[i-1] == '%' || i >= 2 && b[i-2] == '%'
		if a[i] != b[i] && (!inEscape || hexValue(a[i]) != hexValue(b[i])) {
			return false
		}
	}
	return true
}
