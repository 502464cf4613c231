package cli

import (
	"crypto/rand"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

// patient is a user with the variables of serve, and a Redis that is set up well.
type patient struct {
	user
	keys   stack.Keys
	redis  *stack.Redis
	direct *redis.Client
}

func newPatient(t *testing.T) *patient {
	t.Helper()
	p := &patient{keys: stack.NewKeys()}
	p.redis, p.direct = startRedis(t, "--appendonly", "yes", "--appendfsync", "always", "--maxmemory", "100mb")
	p.user = newUser(t, "TOKENGATE_REDIS="+p.redis.URL(),
		"TOKENGATE_SECRET="+p.keys.Secret, "TOKENGATE_ADMIN_KEY="+p.keys.Admin, "TOKENGATE_FILTER_KEY="+p.keys.Filter)
	return p
}

func startRedis(t *testing.T, args ...string) (*stack.Redis, *redis.Client) {
	t.Helper()
	server := site.StartRedis(t, stack.RedisOptions{Args: args})
	direct := redis.NewClient(&redis.Options{Addr: server.Addr})
	t.Cleanup(func() { direct.Close() })
	return server, direct
}

func (p *patient) serve(keys stack.Keys, args ...string) *stack.Service {
	service, err := stack.StartService(p.t.Context(), stack.ServiceOptions{Binary: site.Binary, RedisURL: p.redis.URL(), Keys: keys, Args: args})
	require.NoError(p.t, err)
	p.t.Cleanup(service.Kill)
	return service
}

func (p *patient) tell(command ...any) {
	p.t.Helper()
	require.NoError(p.t, p.direct.Do(p.t.Context(), command...).Err())
}

// finds checks the codes that doctor gives, and what holds for all findings. It returns their text.
func (u user) finds(codes, flags string, args ...string) (text string) {
	u.t.Helper()
	manual, err := os.ReadFile(site.Path("docs/cli.md"))
	require.NoError(u.t, err)

	r := u.run("doctor --json "+flags, args...)
	require.Empty(u.t, r.stderr)
	found, exit := []string{}, 0
	for _, check := range decode[admin.Checkup](u.t, r.stdout).Checks {
		for _, f := range check.Findings {
			found, text = append(found, f.Code), text+f.Problem+" "+f.Fix+"\n"
			if f.Severity == "error" {
				exit = 3
			}
			assert.NotEmpty(u.t, f.Fix, f.Code)
			assert.Contains(u.t, string(manual), "`"+f.Code+"`")
		}
	}
	assert.ElementsMatch(u.t, strings.Fields(codes), found, r.stdout)
	assert.Equal(u.t, exit, r.code)
	for _, variable := range u.env {
		if name, value, _ := strings.Cut(variable, "="); value != "" && slices.ContainsFunc([]string{"_KEY", "_SECRET", "_PASSWORD"}, func(end string) bool { return strings.HasSuffix(name, end) }) {
			assert.NotContains(u.t, r.stdout, value)
		}
	}
	return text
}

func TestAHealthyDeploymentHasNoFindingAndIsLeftAlone(t *testing.T) {
	p, idp := newPatient(t), providertest.New(t)
	cache, _ := startRedis(t, "--maxmemory", "50mb", "--maxmemory-policy", "allkeys-lru")
	flags := []string{"--cache-redis", cache.URL(), "--config", site.TempFile(t, "issuers:\n"+idp.YAML("signed")+idp.IntrospectedYAML("asked"))}

	p.finds("", "--strict", flags...)
	assert.Zero(t, p.direct.DBSize(t.Context()).Val())

	service := p.serve(p.keys, flags...)
	remote := newUser(t, "TOKENGATE_URL="+service.AdminURL(), "TOKENGATE_ADMIN_KEY="+p.keys.Admin)
	report := remote.piping("Bearer " + idp.JWT(nil) + "\n").ok("doctor --strict --token -")
	assert.Regexp(t, `^The service at `+service.AdminURL(), report)
	for _, check := range []string{"settings", "secrets", "listeners", "redis", "keyring", "cache-redis", "issuer signed", "issuer asked", "token"} {
		assert.Regexp(t, `\n`+check+` +ok `, report)
	}
	assert.Contains(t, p.ok("doctor --remote --url", service.AdminURL()), "issuer asked")

	service.Kill()
	changes := func() string { return p.direct.InfoMap(t.Context()).Item("Persistence", "rdb_changes_since_last_save") }
	p.tell("client", "kill", "type", "normal") // what the service sent last
	before := changes()
	assert.Contains(t, p.ok("doctor --strict", flags...), "TOKENGATE_SECRET opens it")
	assert.Equal(t, before, changes())
	remote.fails(5, "the same flags and variables as serve", "doctor")
}

func TestDoctorFindsFaultsInSettingsAndSecrets(t *testing.T) {
	p := newPatient(t)
	newUser(t).finds("secret_missing secret_missing secret_missing", "--redis", p.redis.URL())
	assert.Contains(t, p.finds("setting_invalid", "--lease 1h"), "--lease must be")
	assert.Contains(t, p.finds("setting_invalid", "--config", site.TempFile(t, "a: [")), "line 1")
	p.with("TOKENGATE_SECRET="+rand.Text()).finds("secret_short", "")
	p.with("TOKENGATE_FILTER_KEY="+p.keys.Admin).finds("secret_reused", "")
	for _, weak := range []string{"hunter2", strings.Repeat("ab", 20), strings.Repeat("q8Zk3Lm0Xy7T", 3), "please-change-me-before-going-live"} {
		p.with("TOKENGATE_ADMIN_KEY="+weak).finds("secret_guessable", "")
	}

	rotating := p.with("TOKENGATE_ADMIN_KEY=" + rand.Text() + "," + p.keys.Admin)
	rotating.finds("secret_rotating", "")
	r := rotating.run("doctor --strict")
	assert.Equal(t, 3, r.code)
	assert.Regexp(t, `\nsecrets +warning (?s:.*)TOKENGATE_ADMIN_KEY lists 2 values.*\n  Fix: Finish(?s:.*)0 errors, 1 warning`, r.stdout)

	keyFile, config := site.TempFile(t, rand.Text()), site.TempFile(t, "session_key: "+rand.Text())
	for path, u := range map[string]user{keyFile: p.with("TOKENGATE_SESSION_KEY_FILE=" + keyFile), config: p.with("TOKENGATE_CONFIG=" + config)} {
		u.finds("", "")
		require.NoError(t, os.Chmod(path, 0o644))
		assert.Contains(t, u.finds("secret_readable", ""), path)
	}

	certificates, err := stack.NewCertificates(t.TempDir())
	require.NoError(t, err)
	assert.Contains(t, p.finds("listener_plain", "--admin-listen :8082"), "--admin-tls-cert-file")
	p.finds("", "--admin-listen :8082 --admin-tls-cert-file", certificates.CertFile, "--admin-tls-key-file", certificates.KeyFile)
	p.finds("listener_certificate", "--tls-cert-file", certificates.CertFile, "--tls-key-file", site.TempFile(t, "no key"))

	p.tell("config", "set", "requirepass", p.keys.Admin)
	p.with("TOKENGATE_REDIS_PASSWORD="+p.keys.Admin).finds("secret_reused", "")
}

func TestDoctorTriesTheSecretOnTheKeyring(t *testing.T) {
	p, other := newPatient(t), stack.NewKeys().Secret
	p.serve(p.keys).Kill()
	p.with("TOKENGATE_SECRET="+other).finds("keyring_wrong_secret", "")
	p.with("TOKENGATE_SECRET="+other+","+p.keys.Secret).finds("secret_rotating", "")

	both := p.keys
	both.Secret += "," + other
	p.serve(both).Kill()
	assert.Contains(t, p.finds("secret_rotating", ""), "sealed under 2")

	p.tell("set", "auth:token:prod:config:{all}:keys", "not a hash")
	p.finds("keyring_unreadable", "")
	formats := p.direct.Keys(t.Context(), "*format*").Val()
	require.Len(t, formats, 1)
	p.tell("set", formats[0], 99)
	p.finds("keyring_newer_format", "")
}
