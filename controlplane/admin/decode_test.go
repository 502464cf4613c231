package admin

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAWholeNumberMayBeSpeltAsAFloat(t *testing.T) {
	for text, want := range map[string]int64{"3": 3, "3.0": 3, "3e2": 300, "-0.0": 0, "null": 0, "9223372036854775807": 1<<63 - 1} {
		var terms Terms
		assert.NoError(t, unmarshal([]byte(`{"max_sessions": `+text+`}`), &terms), text)
		assert.Equal(t, want, terms.MaxSessions, text)
	}
	for _, text := range []string{"1.5", `"3"`, "true", "[3]", "9223372036854775808", "1e999"} {
		assert.EqualError(t, unmarshal([]byte(`{"max_sessions": `+text+`}`), new(Terms)), `"max_sessions" must be a whole number`, text)
	}
}

func TestABadTimeIsCalledOne(t *testing.T) {
	assert.EqualError(t, unmarshal([]byte(`{"created_at": "today"}`), new(OAuthClient)), `"created_at" must be a time, as in RFC 3339`)
}

func TestLengthsAreCountedInCharacters(t *testing.T) {
	assert.NoError(t, vetReason(strings.Repeat("é", 512)))
	assert.Error(t, vetReason(strings.Repeat("é", 513)))
	assert.NoError(t, (&ClientSettings{ClientID: strings.Repeat("é", 255)}).vetID())
	assert.Error(t, (&ClientSettings{ClientID: strings.Repeat("é", 256)}).vetID())
}
