// Package tls_test tests the built service's listeners under TLS.
package tls_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

func start(t *testing.T) (*stack.Service, *stack.Certificates) {
	t.Helper()
	certificates, err := stack.NewCertificates(t.TempDir())
	require.NoError(t, err)
	return site.Start(t, stack.ServiceOptions{TLS: certificates}).Service, certificates
}

func get(t *testing.T, config *tls.Config, http2 bool, url string) (status, body string, err error) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, http.NoBody)
	require.NoError(t, err)
	response, err := (&http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: http2, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return fmt.Sprint(response.Proto, " ", response.StatusCode), string(text), err
}

func TestEachListenerSpeaksOnlyTLS(t *testing.T) {
	service, certificates := start(t)
	for _, place := range []string{service.Options.Listen + "/healthz", service.Options.AdminListen + "/readyz", service.FilterAddr + "/readyz"} {
		for http2, want := range map[bool]string{false: "HTTP/1.1 200", true: "HTTP/2.0 200"} {
			status, _, err := get(t, certificates.ClientConfig(), http2, "https://"+place)
			require.NoError(t, err)
			assert.Equal(t, want, status, place)
		}
		status, _, _ := get(t, nil, false, "http://"+place)
		assert.NotContains(t, status, "200", place)
	}

	_, metadata, err := get(t, certificates.ClientConfig(), false, "https://"+service.Options.Listen+"/.well-known/oauth-authorization-server")
	require.NoError(t, err)
	assert.Contains(t, metadata, `"issuer":"https://`+service.Options.Listen+`"`)
}

func TestARenewedCertificateNeedsNoRestart(t *testing.T) {
	service, old := start(t)
	renewed, err := stack.NewCertificates(t.TempDir())
	require.NoError(t, err)
	trusts := func(c *stack.Certificates) bool {
		_, _, err := get(t, c.ClientConfig(), false, service.AdminURL()+"/healthz")
		return err == nil
	}

	require.NoError(t, os.Rename(renewed.CertFile, old.CertFile))
	require.Eventually(t, func() bool {
		assert.True(t, trusts(old), "half a renewal must leave the old certificate in use")
		return strings.Contains(service.Output(), "the last good certificate stays in use")
	}, 30*time.Second, 50*time.Millisecond)

	require.NoError(t, os.Rename(renewed.KeyFile, old.KeyFile))
	require.Eventually(t, func() bool { return trusts(renewed) }, 30*time.Second, 50*time.Millisecond)
	assert.False(t, trusts(old))
}

func TestFailedHandshakesDoNotFillTheLog(t *testing.T) {
	service, _ := start(t)
	began := time.Now()
	for range 200 {
		_, _, err := get(t, nil, false, "https://"+service.Options.Listen)
		require.Error(t, err)
	}
	service.Stop()
	lines := strings.Count(service.Output(), "TLS handshake error")
	assert.Positive(t, lines)
	assert.LessOrEqual(t, lines, 1+int(time.Since(began).Seconds()))
}

func TestABadCertificateStopsTheStart(t *testing.T) {
	s := site.Start(t, stack.ServiceOptions{})
	for want, args := range map[string][]string{
		"--filter-tls-cert-file and --filter-tls-key-file must be given together": {"--filter-tls-key-file", "key.pem"},
		"--admin-listen: load the certificate cert.pem: open cert.pem":            {"--admin-tls-cert-file", "cert.pem", "--admin-tls-key-file", "key.pem"},
	} {
		_, err := stack.StartService(t.Context(), stack.ServiceOptions{Binary: site.Binary, RedisURL: s.Redis.URL(), Keys: s.Keys, Args: args})
		assert.ErrorContains(t, err, want)
	}
}
