package settings

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// asYAML respells the strings of a JSON file, as the parser knows no surrogate pairs.
func asYAML(text []byte) []byte {
	if !jsontext.Value(text).IsValid() {
		return text
	}
	return jsonString.ReplaceAllFunc(text, func(quoted []byte) []byte {
		plain, _ := jsontext.AppendUnquote(nil, quoted)
		return strconv.AppendQuote(nil, string(plain))
	})
}

var slashComment = regexp.MustCompile(`^\s*(//|/\*)`)

const notAComment = "is a comment, which must start with #"

// slips are what editors and pasting do to YAML. The parser's errors name none of them.
var slips = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("^\\s*```"), "is a Markdown fence: remove it"},
	{slashComment, notAComment},
	{regexp.MustCompile(`^[^#"']*[\x{a0}\x{202f}\x{3000}]`), "has a non-breaking or wide space: use a plain one"},
	{regexp.MustCompile(`^ *\t\s*[\w-]`), "is indented with a tab: use spaces"},
	{regexp.MustCompile(`^\s*\w[\w-]*(:\S|\s*=)`), "needs a colon and a space after its setting"},
}

// explain adds the likely cause to the error from a file that cannot be parsed. It quotes no value.
func explain(raw []byte, err error) error {
	if strings.Contains(err.Error(), "unknown anchor") {
		return errors.New("a value starts with *, so it must be in quotes")
	}
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(raw))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return fmt.Errorf("line %d is not UTF-8: save the file as UTF-8", i+1)
		}
		for _, slip := range slips {
			if slip.pattern.MatchString(line) {
				return fmt.Errorf("%w; line %d %s", err, i+1, slip.advice)
			}
		}
	}
	return err
}

// singleValue refuses a value that YAML would read as other than it looks.
func singleValue(node *yaml.Node) (text string, err error) {
	err = node.Decode(&text)
	switch first, _ := utf8.DecodeRuneInString(text); {
	case err != nil:
		return "", errors.New("must be a single value")
	case !strings.HasPrefix(node.ShortTag(), "!!"), node.Anchor != "" && text == "": // taken for a tag or an anchor
		return "", errors.New("starts with ! or &, so it must be in quotes")
	case node.Style == 0 && strings.ContainsRune("“”„‘’", first):
		return "", errors.New(`is in curly quotes: use "straight" ones`)
	}
	return text, nil
}

// unknownKey returns the part of a key that may be shown, and what is wrong with it.
func unknownKey(key *yaml.Node, unknown string) (shown string, err error) {
	if mark := slashComment.FindString(key.Value); mark != "" { // between braces, it runs on into the next key
		return mark, errors.New(notAComment)
	}
	// In {a:b} all of a:b is the key, and b may be a secret.
	if end := strings.IndexAny(key.Value, ":= "); end >= 0 {
		return key.Value[:end], errors.New("must be followed by a colon and a space")
	}
	return key.Value, errors.New(unknown)
}
