package settings_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tokengate/tokengate/controlplane/settings"
	"github.com/tokengate/tokengate/controlplane/store"
)

const (
	secret    = "0123456789abcdef0123456789abcdef"
	oldSecret = "fedcba9876543210fedcba9876543210"
)

// env holds variables, named without their prefix.
type env map[string]string

func (e env) get(name string) (string, bool) {
	value, set := e[strings.TrimPrefix(name, "TOKENGATE_")]
	return value, set
}

// load adds the variables to those that are required; an empty one unsets.
func load(t *testing.T, variables env, args ...string) (settings.Settings, error) {
	t.Helper()
	all := env{"SECRET": secret, "ADMIN_KEY": "admin", "FILTER_KEY": "filter"}
	maps.Copy(all, variables)
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	settings.AddFlags(flags)
	require.NoError(t, flags.Parse(args))
	return settings.Load(flags, all.get)
}

func mustLoad(t *testing.T, variables env, args ...string) settings.Settings {
	t.Helper()
	loaded, err := load(t, variables, args...)
	require.NoError(t, err)
	return loaded
}

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestTheDefaultsAreLoopbackAndNoSecrets(t *testing.T) {
	assert.Equal(t, settings.Settings{
		Listen: "127.0.0.1:8081", AdminListen: "127.0.0.1:8082", FilterListen: "127.0.0.1:8083",
		Store: store.Options{URL: "redis://127.0.0.1:6379", Namespace: "auth:token:prod"}, Lease: 250 * time.Millisecond,
		Secrets: []string{secret}, AdminKeys: []string{"admin"}, FilterKeys: []string{"filter"},
	}, mustLoad(t, nil))

	_, err := load(t, env{"SECRET": "", "ADMIN_KEY": " , ", "FILTER_KEY": ""})
	for _, name := range []string{"SECRET", "ADMIN_KEY", "FILTER_KEY"} {
		assert.ErrorContains(t, err, "TOKENGATE_"+name+" is required")
	}
}

func TestAFlagBeatsAVariableBeatsTheFile(t *testing.T) {
	config := file(t, "listen: :1\nadmin_listen: :1\nfilter-listen: :1\nadmin_key: from-file\nsession_key: from-file-too\n")
	loaded := mustLoad(t, env{"CONFIG": config, "LISTEN": ":2", "ADMIN_LISTEN": ":2"}, "--listen=:3")
	assert.Equal(t, []string{":3", ":2", ":1"}, []string{loaded.Listen, loaded.AdminListen, loaded.FilterListen})
	assert.Equal(t, []string{"admin"}, loaded.AdminKeys)
	assert.Equal(t, []string{"from-file-too"}, loaded.SessionKeys)
}

func TestEachSecretHasAFileTwinAndNoFlag(t *testing.T) {
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	settings.AddFlags(flags)
	for _, name := range []string{"SECRET", "ADMIN_KEY", "SESSION_KEY", "FILTER_KEY", "REDIS_PASSWORD", "CACHE_REDIS_PASSWORD"} {
		assert.Nil(t, flags.Lookup(strings.ReplaceAll(strings.ToLower(name), "_", "-")))
		const cache = "--cache-redis=redis://cache"
		want, path := mustLoad(t, env{name: oldSecret}, cache), file(t, oldSecret)
		want.SecretFiles = []string{path}
		assert.Equal(t, want, mustLoad(t, env{name: "", name + "_FILE": path}, cache))
		assert.Equal(t, want, mustLoad(t, env{name: "", "CONFIG": file(t, strings.ToLower(name)+"_file: "+path)}, cache))

		_, err := load(t, env{name: oldSecret, name + "_FILE": path})
		assert.ErrorContains(t, err, "TOKENGATE_"+name+" and TOKENGATE_"+name+"_FILE are both set")
	}
}

func TestTheCacheSharesTheStoresPasswordOnlyAlongWithItsURL(t *testing.T) {
	loaded := mustLoad(t, env{"REDIS_PASSWORD": "main"})
	assert.Equal(t, loaded.Store, loaded.Cache())

	for _, password := range []string{"", "own"} {
		loaded = mustLoad(t, env{"REDIS_PASSWORD": "main", "CACHE_REDIS_PASSWORD": password, "CONFIG": file(t, "cache_redis: rediss://cache:6380")})
		assert.Equal(t, store.Options{URL: "rediss://cache:6380", Password: password, Namespace: "auth:token:prod"}, loaded.Cache())
	}

	_, err := load(t, env{"CACHE_REDIS_PASSWORD": "own"})
	assert.ErrorContains(t, err, "--cache-redis is not")
	_, err = load(t, nil, "--cache-redis=redis://:own@cache")
	assert.ErrorContains(t, err, "put it in TOKENGATE_CACHE_REDIS_PASSWORD")
}

func TestRedisSettingsAreJudgedTogether(t *testing.T) {
	loaded := mustLoad(t, env{"REDIS_SENTINEL_PASSWORD": "theirs", "CONFIG": file(t, "redis_mode: sentinel\nredis_acks: 0")}, "--redis=redis://a:26379?master_name=m&addr=b:26379")
	assert.Equal(t, []any{store.Sentinel, 0, "theirs"}, []any{loaded.Store.Mode, *loaded.Store.Acks, loaded.Store.SentinelPassword})

	notPEM := file(t, "text")
	for args, want := range map[string]string{
		"--redis-mode=replicated":                             "--redis-mode must be single, sentinel or cluster",
		"--redis-acks=-1":                                     "--redis-acks must be a number",
		"--redis-mode=sentinel":                               "?master_name=NAME",
		"--redis=redis://a?master_name=m":                     "are for sentinel mode",
		"--redis=redis://a?addr=b:1":                          "addr is for sentinel or cluster mode",
		"--redis=redis://a?addr=b --redis-mode=cluster":       "each addr must be host:port",
		"--redis=redis://a/2 --redis-mode=cluster":            "no database but 0",
		"--redis=redis://a?password=p":                        "unexpected option: password",
		"--redis-ca-file=" + notPEM:                           "need a rediss:// URL",
		"--redis=rediss://a --redis-ca-file=" + notPEM:        "holds no PEM certificate",
		"--redis=rediss://a --redis-ca-file=missing.pem":      "missing.pem: no such file",
		"--redis=rediss://a --redis-cert-file=" + notPEM:      "needs both",
		"--cache-redis-mode=cluster":                          "--cache-redis-mode is set, but --cache-redis is not",
		"--cache-redis=redis://a --cache-redis-mode=sentinel": "--cache-redis is not usable",
	} {
		_, err := load(t, nil, strings.Fields(args)...)
		assert.ErrorContains(t, err, want, args)
	}
}

func TestAListKeepsItsOrder(t *testing.T) {
	variables := env{"SECRET": secret + ", " + oldSecret + ",", "ADMIN_KEY": "", "ADMIN_KEY_FILE": file(t, "new\nold,older\n")}
	loaded := mustLoad(t, variables)
	assert.Equal(t, []string{secret, oldSecret}, loaded.Secrets)
	assert.Equal(t, []string{"new", "old", "older"}, loaded.AdminKeys)

	current, err := settings.AdminKey(variables.get)
	require.NoError(t, err)
	assert.Equal(t, "new", current)
}

func TestEveryMistakeIsReportedTogetherByName(t *testing.T) {
	config := file(t, "leese: 1s\nredis: localhost\nredis: x\nfilter_listen: [a, b]\nadmin_listen:\n")
	_, err := load(t, env{
		"CONFIG": config, "NAMESPACE": "prod", "SECRET": "short", "SESSION_KEY": "short,admin", "FILTER_KEY": "a b",
		"REDIS_PASSWORD_FILE": t.TempDir(),
	}, "--lease=250", "--listen=:65536")
	for _, want := range []string{
		config + `:1: "leese" is not a setting`, `:2: "redis" must be a URL`, `:3: "redis" is given twice`, `:4: "filter_listen" must be a single value`,
		`:5: "admin_listen" has no value`,
		"TOKENGATE_NAMESPACE must be", "TOKENGATE_SECRET must have at least 32", "TOKENGATE_FILTER_KEY must be",
		"TOKENGATE_REDIS_PASSWORD_FILE names a file that cannot be read", "--lease must be", "--listen must be",
		"TOKENGATE_SECRET and TOKENGATE_SESSION_KEY must differ", "TOKENGATE_ADMIN_KEY and TOKENGATE_SESSION_KEY must differ",
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestNoMistakeEchoesASecret(t *testing.T) {
	for _, variables := range []env{
		{"SECRET": "hunter2"},
		{"ADMIN_KEY": "hunter2 hunter2"},
		{"ADMIN_KEY": "hunter2", "FILTER_KEY": "hunter2"},
		{"SESSION_KEY_FILE": "hunter2"},
		{"REDIS": "redis://:hunter2@host"},
		{"REDIS": "redis://:hunter2%@host"},
		{"REDIS": "redis://user:1/hunter2@host"},
		{"REDIS": "redis://user:1?hunter2@host"},
		{"REDIS": "redis://user:1#hunter2@host"},
		{"REDIS": "redis://host?password=hunter2"},
		{"CACHE_REDIS": "redis://:hunter2@host"},
		{"CACHE_REDIS_PASSWORD": "hunter2"},
		{"CONFIG": file(t, "hunter2")},
		{"CONFIG": file(t, "session_key: [hunter2]")},
		{"CONFIG": file(t, "session_key: !!int hunter2")},
		{"CONFIG": file(t, "session_key: *hunter2")},
		{"CONFIG": file(t, "session_key: !hunter2")},
		{"CONFIG": file(t, "session_key: &hunter2")},
		{"CONFIG": file(t, "session_key: 'hunter2")},
	} {
		if _, err := load(t, variables); assert.Error(t, err, variables) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
			require.NoError(t, err)
			return text
		}
	}
	for name, save := range map[string]func(string) string{
		"no final newline": strings.TrimSpace,
		"blank lines":      func(text string) string { return "\n" + text + "\n\n" },
		"CRLF":             crlf,
		"BOM":              func(text string) string { return "\uFEFF" + text },
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
	} {
		loaded := mustLoad(t, env{
			"CONFIG": file(t, save("lease: 1s\n# a note\nnamespace: a:b:c\n")),
			"SECRET": "", "SECRET_FILE": file(t, save(secret+"\n"+oldSecret+"\n")),
			"REDIS_PASSWORD_FILE": file(t, save("sésame, ouvre-toi\n")),
		})
		assert.Equal(t, time.Second, loaded.Lease, name)
		assert.EqualValues(t, "a:b:c", loaded.Store.Namespace, name)
		assert.Equal(t, []string{secret, oldSecret}, loaded.Secrets, name)
		assert.Equal(t, "sésame, ouvre-toi", loaded.Store.Password, name)
	}
}

// Two replicas that read one secret differently would refuse each other's tokens.
func TestASecretFileThatIsNotTextIsRefused(t *testing.T) {
	for _, text := range []string{strings.Join(strings.Split(secret, ""), "\x00"), secret + "\xe9"} {
		_, err := load(t, env{"SECRET": "", "SECRET_FILE": file(t, text)})
		assert.ErrorContains(t, err, "TOKENGATE_SECRET_FILE names a file that cannot be read: it is not text")
	}
}

func TestAnEmptyConfigIsFineAndAMissingOneIsNot(t *testing.T) {
	for _, text := range []string{"", "# nothing yet\n", "---\n"} {
		assert.Equal(t, mustLoad(t, nil), mustLoad(t, nil, "--config", file(t, text)))
	}
	_, err := load(t, nil, "--config", filepath.Join(t.TempDir(), "missing.yaml"))
	assert.ErrorIs(t, err, os.ErrNotExist)
	assert.ErrorContains(t, err, "missing.yaml")
}

func TestABlankSettingIsNotItsDefault(t *testing.T) {
	_, err := load(t, env{"REDIS": ""}, "--namespace", "")
	assert.ErrorContains(t, err, "--namespace has no value")
	assert.ErrorContains(t, err, "TOKENGATE_REDIS has no value")

	_, err = settings.AdminKey(env{"ADMIN_KEY_FILE": file(t, "\n")}.get)
	assert.ErrorContains(t, err, "holds no key")
}

func TestTheIssuerAndTheLoginPageAreURLsKeptAsGiven(t *testing.T) {
	for _, issuer := range []string{"https://auth.example", "https://Auth.example:8443/shop/eu/", "http://[::1]:8081"} {
		assert.Equal(t, issuer, mustLoad(t, env{"ISSUER": issuer}).Issuer)
	}
	const page = "https://auth.example/login?theme=dark#form"
	assert.Equal(t, page, mustLoad(t, nil, "--config", file(t, "login_url: "+page)).LoginURL)

	notURLs := []string{"auth.example", "/login", "ftp://auth.example", "https://", "https://:8443", "https://auth.example:port", "javascript:a()"}
	for flag, values := range map[string][]string{
		"--login-url": notURLs,
		"--issuer":    append(notURLs, "https://a.example?", "https://a.example/#b", "https://user@a.example", "https://a.example/:b", "https://a.example/../b"),
	} {
		for _, value := range values {
			_, err := load(t, nil, flag, value)
			assert.ErrorContains(t, err, flag+" must be a URL", value)
		}
	}
}
