package stack

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/envoy"
)

// The end-to-end tests load the Wasm filter; these need only the rest.
func withoutFilter(bootstrap map[string]any) {
	manager := envoy.ConnectionManager(bootstrap)
	manager["http_filters"] = manager["http_filters"].([]any)[1:]
}

func TestEnvoyProxiesBothProtocolsAndLogsNoToken(t *testing.T) {
	upstream := httptest.NewServer(Echo())
	defer upstream.Close()

	for _, program := range []string{"envoy-1.36", "envoy-1.40"} {
		t.Run(program, func(t *testing.T) {
			gateway, err := StartEnvoy(t.Context(), EnvoyOptions{
				Program: program,
				Workers: 2,
				Config:  envoy.Options{Upstream: upstream.Listener.Addr().String(), Edit: withoutFilter},
			})
			require.NoError(t, err)
			defer gateway.Stop()

			for _, http2 := range []bool{false, true} {
				transport := &http.Transport{Protocols: new(http.Protocols)}
				transport.Protocols.SetHTTP1(!http2)
				transport.Protocols.SetUnencryptedHTTP2(http2)
				req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, gateway.URL()+"/orders?access_token=sesame", http.NoBody)
				require.NoError(t, err)
				req.Header.Set("Authorization", "Bearer sesame")
				resp, err := transport.RoundTrip(req)
				require.NoError(t, err)
				require.NoError(t, resp.Body.Close())
				assert.Equal(t, http.StatusOK, resp.StatusCode)
			}

			stats, err := gateway.Stats(t.Context())
			require.NoError(t, err)
			assert.Subset(t, stats, map[string]uint64{
				"server.concurrency":                     2,
				"http.gateway.downstream_rq_http1_total": 1,
				"http.gateway.downstream_rq_http2_total": 1,
			})
			assert.Eventually(t, func() bool { return strings.Count(gateway.Output(), `"path":"/orders"`) == 2 }, patience, pause)
			assert.NotContains(t, gateway.Output(), "sesame")
		})
	}
}

func TestEnvoySaysWhyItDidNotStart(t *testing.T) {
	_, err := StartEnvoy(t.Context(), EnvoyOptions{Config: envoy.Options{Upstream: "127.0.0.1:1", Module: "absent.wasm"}})
	assert.ErrorContains(t, err, "/absent.wasm")
}
