package helm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

const (
	metadataPath = "/.well-known/oauth-authorization-server"
	sessionsPath = "/v1/sessions?subject=alice"
)

func TestLeastValuesStartTheService(t *testing.T) {
	redis, keys := site.StartRedis(t, stack.RedisOptions{}), stack.NewKeys()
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
	access, cache, keys, sessionKey := group.Access, site.StartRedis(t, stack.RedisOptions{Password: "of the cache"}), stack.NewKeys(), stack.NewKeys().Admin

	read := func(path string) string { return string(site.Read(t, path)) }
	r := render(t, append(values("secure"), "--set-literal", "redis.url="+access.URL, "--set", "cacheRedis.url="+cache.URL())...)
	p := startPod(t, r, secrets{
		"keys":        {"secret": keys.Secret, "admin-key": keys.Admin, "filter-key": keys.Filter, "session-key": sessionKey},
		"certificate": {"tls.crt": read(certificates.CertFile), "tls.key": read(certificates.KeyFile), "ca.crt": read(certificates.CAFile)},
		"cache":       {"password": "of the cache"},
		"legacy":      {"client-secret": "made up"},
		"redis": {
			"password": access.Password, "sentinel": access.SentinelPassword,
			"tls.crt": read(access.CertFile), "tls.key": read(access.KeyFile), "ca.crt": read(access.CAFile),
		},
	}, certificates.ClientConfig())

	assert.Equal(t, "https://auth.example", p.await(t, "https", "oauth", metadataPath, "").Get("issuer").String())
	p.await(t, "https", "admin", sessionsPath, sessionKey)
	p.await(t, "https", "filter", "/readyz", "")
}
