package stack

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestServiceGetsAddressesAsFlagsAndKeysAsVariables(t *testing.T) {
	_, err := StartService(t.Context(), ServiceOptions{
		Binary:   writeScript(t, t.TempDir(), "tokengate", `echo "$*;" $TOKENGATE_SECRET $TOKENGATE_ADMIN_KEY $TOKENGATE_FILTER_KEY $MORE`),
		RedisURL: "redis://here",
		Keys:     Keys{Secret: "secret", Admin: "admin", Filter: "filter"},
		Args:     []string{"--lease", "1s"},
		Env:      []string{"MORE=more"},
	})
	assert.Regexp(t, `serve --redis redis://here --listen 127\S+ --admin-listen 127\S+ --filter-listen 127\S+ --lease 1s; secret admin filter more$`, err)
}

func TestNewKeysAreLongAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, keys := range []Keys{NewKeys(), NewKeys()} {
		for _, key := range []string{keys.Secret, keys.Admin, keys.Filter} {
			assert.GreaterOrEqual(t, len(key), 32)
			seen[key] = true
		}
	}
	assert.Len(t, seen, 6)
}
