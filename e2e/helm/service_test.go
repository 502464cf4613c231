package helm

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

const (
	metadataPath = "/.well-known/oauth-authorization-server"
	sessionsPath = "/v1/sessions?subject=alice"
)

func startRedis(t *testing.T, password string) *stack.Redis {
	t.Helper()
	redis, err := stack.StartRedis(t.Context(), stack.RedisOptions{Password: password})
	require.NoError(t, err)
	t.Cleanup(redis.Kill)
	return redis
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestLeastValuesStartTheService(t *testing.T) {
	redis, keys := startRedis(t, ""), stack.NewKeys()
	r := render(t, "--set", "redis.url="+redis.URL())
	p := startPod(t, r, secrets{"tokengate": {"secret": keys.Secret, "admin-key": keys.Admin, "filter-key": keys.Filter}}, nil)

	assert.Equal(t, "http://tokengate.tokengate.svc:8081", p.await(t, "http", "oauth", metadataPath, "").Get("issuer").String())
	p.await(t, "http", "admin", sessionsPath, keys.Admin)
	p.await(t, "http", "filter", "/readyz", "")

	// A restart would not bring Redis back.
	redis.Kill()
	assert.NoError(t, p.probe(t.Context(), r.container().Get("livenessProbe")))
	assert.Eventually(t, func() bool { return p.probe(t.Context(), r.container().Get("readinessProbe")) != nil }, 30*time.Second, 50*time.Millisecond)
}

func TestEverySecretReachesTheService(t *testing.T) {
	const everything = "~* &* +@all"
	group, err := redisgroup.Start(t.Context(), redisgroup.Options{
		Mode: redisgroup.Sentinel, TLS: true, ACL: &redisgroup.ACL{Data: everything, Sentinel: everything},
	})
	require.NoError(t, err)
	t.Cleanup(group.Stop)
	certificates, err := stack.NewCertificates(t.TempDir())
	require.NoError(t, err)
	access, cache, keys, sessionKey := group.Access, startRedis(t, "of the cache"), stack.NewKeys(), stack.NewKeys().Admin

	r := render(t, append(values("secure"), "--set-literal", "redis.url="+access.URL, "--set", "cacheRedis.url="+cache.URL())...)
	p := startPod(t, r, secrets{
		"keys":        {"secret": keys.Secret, "admin-key": keys.Admin, "filter-key": keys.Filter, "session-key": sessionKey},
		"certificate": {"tls.crt": read(t, certificates.CertFile), "tls.key": read(t, certificates.KeyFile), "ca.crt": read(t, certificates.CAFile)},
		"cache":       {"password": "of the cache"},
		"legacy":      {"client-secret": "made up"},
		"redis": {
			"password": access.Password, "sentinel": access.SentinelPassword,
			"tls.crt": read(t, access.CertFile), "tls.key": read(t, access.KeyFile), "ca.crt": read(t, access.CAFile),
		},
	}, certificates.ClientConfig())

	assert.Equal(t, "https://auth.example", p.await(t, "https", "oauth", metadataPath, "").Get("issuer").String())
	p.await(t, "https", "admin", sessionsPath, sessionKey)
	p.await(t, "https", "filter", "/readyz", "")
}
