// Package monitoring tests the files in deploy/monitoring against what the built programs export.
package monitoring

import (
	"bytes"
	"encoding/json/v2"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

const (
	patience = 30 * time.Second
	pause    = 100 * time.Millisecond
)

// shipped returns a file of deploy/monitoring, with pairs of old and new text replaced.
func shipped(t *testing.T, name string, pairs ...string) string {
	t.Helper()
	text := string(site.Read(t, site.Path("deploy/monitoring/"+name)))
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(t, text, pairs[i], name)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func promtool(t *testing.T, input []byte, args ...string) {
	t.Helper()
	program, err := stack.Find("promtool")
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stdin = site.Path("deploy/monitoring"), bytes.NewReader(input)
	output, err := command.CombinedOutput()
	assert.NoError(t, err, "%s", output)
}

// call sends a request with a bearer token, or with none if it is empty.
func call(t require.TestingT, method, url, token string) (status int, body []byte) {
	request, err := http.NewRequest(method, url, http.NoBody) //nolint:noctx // the client has a timeout
	require.NoError(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := (&http.Client{Timeout: patience}).Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, body
}

// prometheus is the URL of one that runs the shipped configuration and rules.
type prometheus string

func startPrometheus(t *testing.T, service string, proxies []string) prometheus {
	t.Helper()
	addr := site.FreeAddr(t)
	config := shipped(t, "prometheus.yml", "tokengate:8082", service, "envoy:9902", strings.Join(proxies, `", "`), " 5s", " 1s")
	process, err := stack.Start(t.Context(), stack.Command{
		Program: "prometheus",
		Args:    []string{"--config.file", "prometheus.yml", "--storage.tsdb.path", "data", "--web.listen-address", addr},
		Files:   map[string][]byte{"prometheus.yml": []byte(config), "rules.yml": []byte(shipped(t, "rules.yml"))},
		Listens: []string{addr},
		Ready:   stack.AnswersOK("http://" + addr + "/-/ready"),
	})
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	return prometheus("http://" + addr)
}

type series struct {
	Labels map[string]string `json:"metric"`
	Point  [2]any            `json:"value"`
}

func (s series) value() float64 {
	value, _ := strconv.ParseFloat(s.Point[1].(string), 64)
	return value
}

func (p prometheus) query(t require.TestingT, query string) []series {
	status, body := call(t, http.MethodGet, string(p)+"/api/v1/query?query="+url.QueryEscape(query), "")
	require.Equal(t, http.StatusOK, status, "%s: %s", query, body)
	var answer struct {
		Data struct {
			Result []series `json:"result"`
		} `json:"data"`
	}
	require.NoError(t, json.Unmarshal(body, &answer))
	return answer.Data.Result
}

// await returns a query's series once it has some, and all are numbers.
func (p prometheus) await(t *testing.T, query string) (result []series) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		result = p.query(c, query)
		assert.NotEmpty(c, result)
		for _, s := range result {
			assert.NotEqual(c, "NaN", s.Point[1], s.Labels)
		}
	}, patience, pause, query)
	return result
}

// awaitValue waits until a query has just one series, with a value.
func (p prometheus) awaitValue(t *testing.T, query string, want int) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		result := p.query(c, query)
		require.Len(c, result, 1)
		assert.InDelta(c, want, result[0].value(), 0)
	}, patience, pause, query)
}
