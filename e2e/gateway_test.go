package e2e

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
)

func TestTheGateway(t *testing.T) {
	f := newFleet(t, fleetOptions{})

	t.Run("refuses as RFC 6750 says", func(t *testing.T) {
		good, other := "Bearer "+f.login("alice"), "Bearer "+f.login("bob")
		const challenge = `Bearer realm="tokengate"`
		for _, c := range []struct {
			authorization   []string
			want, challenge string
		}{
			{nil, "401 missing", challenge},
			{[]string{"Basic eDp5"}, "401 missing", challenge},
			{[]string{"Bearer nonsense"}, "401 malformed", challenge + `, error="invalid_token"`},
			{[]string{"Bearer " + strings.Repeat("x", 30_000)}, "401 malformed", challenge + `, error="invalid_token"`},
			{[]string{"Bearer " + forge()}, "401 unknown", challenge + `, error="invalid_token"`},
			{[]string{good, other}, "400 conflicting", challenge + `, error="invalid_request"`},
			{[]string{good + ", " + other}, "400 conflicting", challenge + `, error="invalid_request"`},
			{[]string{good, "Basic eDp5"}, "200 alice", ""},
			{[]string{"Basic eDp5, " + good}, "200 alice", ""},
			{[]string{strings.Replace(good, "Bearer", "bearer ", 1)}, "200 alice", ""},
		} {
			for _, l := range f.bothProtocols() {
				r := l.send(l.request(nil, c.authorization...))
				assert.Equal(t, c.want, r.String())
				assert.Equal(t, c.challenge, r.header.Get("WWW-Authenticate"))
			}
		}
	})

	t.Run("names the reason in counters and the access log", func(t *testing.T) {
		for _, p := range f.proxies {
			// One reason is decided at once, the other after a wait.
			for _, reason := range []string{"conflicting", "unknown"} {
				assert.Eventually(t, func() bool {
					return p.count(t, "refused_"+reason) > 0 && strings.Contains(p.Output(), `"reason":"`+reason+`"`)
				}, eventually, poll, reason)
			}
		}
	})

	t.Run("checks a token once for each worker", func(t *testing.T) {
		token := f.login("alice")
		hits, checks := f.count("hits"), f.count("checks")
		for range 26 {
			f.expect("200 alice", token)
		}
		assert.Eventually(t, func() bool { return f.count("hits") >= hits+100 }, eventually, poll)
		assert.Equal(t, checks+4, f.count("checks"))
	})

	t.Run("holds a large body until its token is checked", func(t *testing.T) {
		body := make([]byte, 10<<20)
		for _, l := range f.bothProtocols() {
			r := l.send(l.request(bytes.NewReader(body), "Bearer "+f.login("alice")))
			assert.Equal(t, "200 alice", r.String())
			assert.EqualValues(t, len(body), r.BodyBytes)

			forwarded := f.upstreamCalls.Load()
			assert.Equal(t, "401 unknown", l.send(l.request(bytes.NewReader(body[:32<<10]), "Bearer "+forge())).String())
			assert.Equal(t, forwarded, f.upstreamCalls.Load())
		}
	})

	t.Run("carries the largest claims", func(*testing.T) {
		token := f.issue(&admin.IssueRequest{Subject: strings.Repeat("é", 1000)}).AccessToken
		f.expect("200 "+strings.Repeat("%C3%A9", 1000), token)
		f.expect("200 "+strings.Repeat("%C3%A9", 1000), token)
	})
}

func TestTheTokenIsForwardedUnlessSwitchedOff(t *testing.T) {
	for setting, forwarded := range map[string]bool{``: true, `,"forward_token":false`: false} {
		f := newFleet(t, fleetOptions{filter: setting})
		token := f.login("alice")
		for _, l := range append(f.lanes(), f.lanes()...) {
			r := l.send(l.request(nil, "Bearer "+token))
			require.Equal(t, http.StatusOK, r.status)
			assert.Equal(t, forwarded, r.Headers["authorization"] != nil)
		}
	}
}

// startAlone starts a proxy with no upstream, and no relay to its replica.
func startAlone(t *testing.T, program, key string, config envoy.Options) (*stack.Envoy, error) {
	t.Helper()
	nobody := site.FreeAddr(t)
	config.Upstream, config.Module = nobody, site.Module
	if config.Control == nil {
		config.Control = []string{nobody}
	}
	proxy, err := stack.StartEnvoy(t.Context(), stack.EnvoyOptions{Program: program, FilterKey: key, Config: config})
	if err == nil {
		t.Cleanup(proxy.Kill)
	}
	return proxy, err
}

func TestABadConfigurationIsRejectedWithEachMistakeNamed(t *testing.T) {
	for _, program := range envoys {
		_, err := startAlone(t, program, "key", envoy.Options{Filter: `{"key_env":"UNSET","blom":true,"cache_size":"big"}`})
		for _, mistake := range []string{`"cluster" is required`, `"key_env" names a variable`, `"blom" is not a setting`, `"cache_size" must be`} {
			assert.ErrorContains(t, err, mistake, program)
		}
	}
}

func TestAMisspeltClusterIsNamedInTheLog(t *testing.T) {
	for _, program := range envoys {
		proxy, err := startAlone(t, program, "key", envoy.Options{Filter: `{"cluster":"tokengaet","key":"key"}`})
		require.NoError(t, err)
		assert.Equal(t, "503 control_unreachable", newLane(t, proxy, false).use(forge()))
		assert.Eventually(t, func() bool { return strings.Contains(proxy.Output(), `no cluster "tokengaet"`) }, eventually, poll)
	}
}

func TestTheFilterCallsTheServiceOverHTTP2(t *testing.T) {
	keys := stack.NewKeys()
	replica, err := stack.StartService(t.Context(), stack.ServiceOptions{Binary: site.Binary, RedisURL: site.StartRedis(t, stack.RedisOptions{}).URL(), Keys: keys})
	require.NoError(t, err)
	t.Cleanup(replica.Kill)
	proxy, err := startAlone(t, envoys[1], keys.Filter, envoy.Options{Control: []string{replica.FilterAddr}, Edit: func(bootstrap map[string]any) {
		envoy.ControlCluster(bootstrap)["typed_extension_protocol_options"] = protocol("http2_protocol_options", map[string]any{})
	}})
	require.NoError(t, err)
	assert.Equal(t, "401 unknown", newLane(t, proxy, false).use(forge()))
}
