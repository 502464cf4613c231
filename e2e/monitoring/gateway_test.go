package monitoring

import (
	"encoding/json/v2"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/internal/stack"
)

const admitted = "admitted"

// gateway is Envoy as Compose starts it, and a tally of its answers.
type gateway struct {
	addr, statsAddr string
	answers         map[string]int // by reason, or admitted
}

func startGateway(t *testing.T, s *site.Site, program string) *gateway {
	t.Helper()
	g, admin := &gateway{site.FreeAddr(t), site.FreeAddr(t), map[string]int{}}, site.FreeAddr(t)
	bootstrap, err := envoy.Render(envoy.Options{
		Listen: g.addr, Admin: admin, Upstream: s.Upstream, Control: []string{s.Service.FilterAddr}, Module: site.Module, Quiet: true,
		Filter: `{"cluster": "tokengate", "key_env": "TOKENGATE_FILTER_KEY", "routes": [{"prefix": "/outside", "issuers": ["corp", "legacy"]}]}`,
	})
	require.NoError(t, err)
	stats := shipped(t, "envoy-stats.yaml", "0.0.0.0, port_value: 9902", socket(g.statsAddr), "127.0.0.1, port_value: 9901", socket(admin))

	process, err := stack.Start(t.Context(), stack.Command{
		Program: program,
		Args:    []string{"--config-path", "envoy.yaml", "--config-yaml", stats, "--concurrency", "1", "--disable-hot-restart"},
		Env:     []string{"TOKENGATE_FILTER_KEY=" + s.Keys.Filter},
		Files:   map[string][]byte{"envoy.yaml": bootstrap},
		Listens: []string{g.addr, g.statsAddr, admin},
		Ready:   stack.AnswersOK("http://" + g.statsAddr + "/stats/prometheus"),
	})
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	return g
}

func socket(addr string) string {
	host, port, _ := net.SplitHostPort(addr)
	return host + ", port_value: " + port
}

// expect sends a request until it gets an answer. A busy machine may cause a 503 first, which is tallied too.
func (g *gateway) expect(t *testing.T, want, path string, token func() string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		answer := struct {
			Reason string `json:"reason"`
		}{admitted}
		if status, body := call(c, http.MethodGet, "http://"+g.addr+path, token()); status != http.StatusOK {
			require.NoError(c, json.Unmarshal(body, &answer), "%s", body)
		}
		g.answers[answer.Reason]++
		assert.Equal(c, want, answer.Reason)
	}, patience, pause/10)
}

func always(token string) func() string { return func() string { return token } }
