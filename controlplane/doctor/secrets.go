package doctor

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tokengate/tokengate/controlplane/settings"
)

const makeAnother = "Make one with `openssl rand -hex 32`. If the old one is in use, rotate it as docs/secrets.md says."

var (
	secretMissing   = kind{"secret_missing", Error, "Make one with `openssl rand -hex 32`, and give every replica the same."}
	secretShort     = kind{"secret_short", Error, makeAnother}
	secretReused    = kind{"secret_reused", Error, "Give each its own. " + makeAnother}
	secretGuessable = kind{"secret_guessable", Warning, makeAnother}
	secretRotating  = kind{"secret_rotating", Warning, "Finish the rotation in docs/secrets.md, which ends with one value on every replica."}
	secretReadable  = kind{"secret_readable", Warning, "Run `chmod o-r` on it. In Kubernetes, give the volume `defaultMode: 0440` and the pod an fsGroup."}
)

func examineSecrets(c *Check, config *settings.Settings) {
	var given []string
	for _, s := range []struct {
		name   string
		values []string
	}{
		{"TOKENGATE_SECRET", config.Secrets}, {"TOKENGATE_ADMIN_KEY", config.AdminKeys},
		{"TOKENGATE_SESSION_KEY", config.SessionKeys}, {"TOKENGATE_FILTER_KEY", config.FilterKeys},
	} {
		if len(s.values) > 0 {
			given = append(given, s.name)
		}
		if slices.ContainsFunc(s.values, isGuessable) {
			c.add(secretGuessable, "%s is short, repetitive or made of common words.", s.name)
		}
		if len(s.values) > 1 {
			c.add(secretRotating, "%s lists %d values, and all of them still work.", s.name, len(s.values))
		}
		for _, password := range []string{config.Store.Password, config.Store.SentinelPassword, config.SeparateCache.Password, config.SeparateCache.SentinelPassword} {
			if slices.Contains(s.values, password) {
				c.add(secretReused, "%s is also a Redis password, so whoever runs Redis has it.", s.name)
				break
			}
		}
	}
	c.Summary = strings.Join(given, ", ")
}

func examineSecretFiles(c *Check, config *settings.Settings) {
	files := slices.Concat(config.SecretFiles, []string{config.Store.KeyFile, config.SeparateCache.KeyFile, config.TLS.KeyFile, config.AdminTLS.KeyFile, config.FilterTLS.KeyFile})
	for i := range config.Issuers {
		files = append(files, config.Issuers[i].Introspection.ClientSecretFile)
	}
	slices.Sort(files)
	for _, path := range slices.Compact(files) {
		if file, err := os.Stat(path); err == nil && file.Mode().IsRegular() && file.Mode()&0o004 != 0 {
			c.add(secretReadable, "%s holds a secret, and its mode lets every user read it.", path)
		}
	}
}

// commonWords are too long to turn up in a random key.
var commonWords = regexp.MustCompile(`(?i)change.?me|password|secret|example|tokengate|(admin|filter|session|test).?key|qwerty|123456789|abcdefgh`)

func isGuessable(secret string) bool {
	const leastLength, leastVariety = 20, 7
	variety := len(slices.Compact(slices.Sorted(slices.Values([]byte(secret)))))
	return len(secret) < leastLength || variety < leastVariety || commonWords.MatchString(secret) ||
		strings.Contains(secret[1:], secret[:leastLength/2])
}
