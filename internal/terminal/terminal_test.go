package terminal

import (
	"bufio"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEscapeSpellsOutWhatIsNotDrawn(t *testing.T) {
	assert.Equal(t, `Zoë 山田 'a\b' \x1b[2J\t\r\n\x7f\u009b\u202e\u2066\u200b\u2028`+"\ufffd",
		Escape("Zoë 山田 'a\\b' \x1b[2J\t\r\n\x7f\u009b\u202e\u2066\u200b\u2028\x9b"))
}

func TestEscapeJSONKeepsTheValue(t *testing.T) {
	const value = "é\x7f\u009b\u202e\U000e0041"
	escaped := EscapeJSON([]byte("[\n\t\"" + value + "\"]"))
	assert.Equal(t, "[\n\t"+`"é\u007f\u009b\u202e\udb40\udc41"]`, string(escaped))

	var decoded []string
	require.NoError(t, json.Unmarshal(escaped, &decoded))
	assert.Equal(t, []string{value}, decoded)
}

func TestTableLinesUpWhateverIsInIt(t *testing.T) {
	long := strings.Repeat("x", 60)
	assert.Equal(t, strings.Join([]string{
		"WHO      N",
		"山田太   1",
		"e\u0301        -",
		`a\tb\nc  3`,
		long + "  4",
	}, "\n"), Table([]string{"WHO", "UNUSED", "N"}, [][]string{{"山田太", "", "1"}, {"e\u0301", "", ""}, {"a\tb\nc", "", "3"}, {long, "", "4"}}))
}

func TestKeysEndAtAnEmptyLine(t *testing.T) {
	for _, keys := range []string{"a\rb\r\r", "a\r\nb\r\n\r\n", "a\nb\n\n", "a\r\x7fbx\x7f\r\x04"} {
		text, err := readKeys(bufio.NewReader(strings.NewReader(keys)))
		assert.NoError(t, err)
		assert.Equal(t, "a\nb\n", text, "%q", keys)
	}
	text, err := readKeys(bufio.NewReader(strings.NewReader("a\r\rb\r\r")))
	assert.NoError(t, err)
	assert.Equal(t, "a\n\nb\n", text, "an empty line inside a paste")
}
