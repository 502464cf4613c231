package monitoring

import (
	"encoding/json/v2"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/tokengate/tokengate/e2e/site"
)

type rule struct {
	Alert, Expr string
	Annotations map[string]string
}

func alerts(t *testing.T) (all []rule) {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	require.NoError(t, yaml.Unmarshal([]byte(shipped(t, "rules.yml")), &file))
	for _, group := range file.Groups {
		for _, r := range group.Rules {
			if r.Alert != "" {
				all = append(all, r)
			}
		}
	}
	require.NotEmpty(t, all)
	return all
}

func manual(t *testing.T) string {
	t.Helper()
	return string(site.Read(t, site.Path("docs/monitoring.md")))
}

// matches returns the first group of each match.
func matches(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func TestEveryAlertIsTestedAndExplained(t *testing.T) {
	t.Parallel()
	promtool(t, nil, "check", "config", "prometheus.yml")
	promtool(t, nil, "test", "rules", "rules_test.yml")

	tests, documented := shipped(t, "rules_test.yml"), matches("`(Tokengate\\w+)`", manual(t))
	quiet, firing := matches(`\{alertname: (\w+), eval_time: \w+\}`, tests), matches(`- alertname: (\w+)\n.*\n +exp_alerts:\n`, tests)
	for _, r := range alerts(t) {
		assert.Contains(t, quiet, r.Alert)
		assert.Contains(t, firing, r.Alert)
		assert.Contains(t, documented, r.Alert)
		assert.NotEmpty(t, r.Annotations["summary"], r.Alert)
		assert.NotEmpty(t, r.Annotations["action"], r.Alert)
	}
}

// checkAlerts finds every metric, label and label's value that an alert names.
func checkAlerts(t *testing.T, p prometheus) {
	t.Helper()
	for _, r := range alerts(t) {
		labels, values := map[string]string{}, map[string]bool{}
		for _, selector := range matches(`([\w:]*tokengate_[\w:]+(\{.*?\})?)`, r.Expr) {
			for _, s := range p.await(t, selector) {
				maps.Copy(labels, s.Labels)
				for _, value := range s.Labels {
					values[value] = true
				}
			}
		}
		named := matches(`\$labels\.(\w+)`, r.Annotations["summary"])
		for _, list := range matches(`(?:by|on) \((.*?)\)`, r.Expr) {
			named = append(named, strings.Split(list, ", ")...)
		}
		require.NotEmpty(t, labels, r.Alert)
		assert.Subset(t, labels, named, r.Alert)
		for _, choices := range matches(`=~"(.*?)"`, r.Expr) {
			assert.Subset(t, values, strings.Split(choices, "|"), r.Alert)
		}
	}
}

// checkDashboard runs every query, and finds the labels that its legend names.
func checkDashboard(t *testing.T, p prometheus) {
	t.Helper()
	var dashboard struct {
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr, LegendFormat string }
		}
	}
	text := shipped(t, "grafana/dashboard.json", "$__rate_interval", "5m")
	require.NoError(t, json.Unmarshal([]byte(text), &dashboard, json.MatchCaseInsensitiveNames(true)))
	queries := 0
	for _, panel := range dashboard.Panels {
		assert.Equal(t, panel.Type == "row", len(panel.Targets) == 0, panel.Title)
		for _, target := range panel.Targets {
			queries++
			for _, s := range p.await(t, target.Expr) {
				assert.Subset(t, s.Labels, matches(`\{\{(\w+)\}\}`, target.LegendFormat), panel.Title)
			}
		}
	}
	assert.Equal(t, strings.Count(text, `"expr"`), queries, "a query is out of this test's sight")
}

// checkManual compares the page with the service's metrics, and finds those that it gives for the filter.
func checkManual(t *testing.T, p prometheus, exported []byte) {
	t.Helper()
	documented := matches("`(tokengate_[a-z_]+)`", manual(t))
	assert.Subset(t, documented, matches(`# TYPE (tokengate_\w+)`, string(exported)))
	for _, name := range documented {
		p.await(t, `{__name__=~"`+name+`(_count)?"}`)
	}
}
