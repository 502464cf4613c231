package settings_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASlipInTheFileIsNamedWithItsLineAndNoValue(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\nsession_key: hunter2\n```\n":                       "line 1 is a Markdown fence",
		"{\n// ours\n\"session_key\": \"hunter2\", \"lease\": 1s\n}": `:2: "//" is a comment, which must start with #`,
		"lease: 1s\nsession_key:\u00a0hunter2\nissuers: []\n":        "line 2 has a non-breaking",
		"issuers:\n\t- name: hunter2\n":                              "line 2 is indented with a tab",
		"lease: 1s\nsession_key:hunter2\nissuers: []\n":              "line 2 needs a colon and a space",
		"session_key: !a^hunter2\n":                                  "line 1: a value starts with !",
		"SESSION_KEY=hunter2\n":                                      "line 1 needs a colon and a space",
		"lease: 1s\n# caf\xe9\nsession_key: hunter2\n":               "line 2 is not UTF-8",
		"l\x00e\x00a\x00s\x00e\x00:\x00":                             "line 1 is not UTF-8",
		"{session_key:hunter2}":                                      `:1: "session_key" must be followed by a colon and a space`,
		"redis_password: “hunter2”\n":                                `:1: "redis_password" is in curly quotes`,
		"issuers:\n  - name: a\n    audience: [‘hunter2’]\n":         `:3: "audience" is in curly quotes`,
	} {
		_, err := load(t, env{}, "--config", file(t, text))
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestCurlyQuotesInsideStraightOnesAreText(t *testing.T) {
	assert.Equal(t, "“a”", mustLoad(t, env{}, "--config", file(t, `redis_password: "“a”"`)).Store.Password)
}

func TestJSONIsReadWithAllItsEscapes(t *testing.T) {
	loaded := mustLoad(t, env{}, "--config", file(t, `{"issuer": "https:\/\/auth.example", "redis_password": "\ud83d\ude00\\/\"\u00e9"}`))
	assert.Equal(t, "https://auth.example", loaded.Issuer)
	assert.Equal(t, `😀\/"é`, loaded.Store.Password)
}

func TestAMisspeltModeIsNotBlamedOnTheURL(t *testing.T) {
	_, err := load(t, env{}, "--redis", "redis://sentinel:26379?master_name=m", "--redis-mode", "Sentinel")
	require.EqualError(t, err, "--redis-mode must be single, sentinel or cluster")
}
