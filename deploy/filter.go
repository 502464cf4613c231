package deploy

import (
	"encoding/json/v2"
	"errors"
	"regexp"
	"slices"

	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/filter"
)

const usualKeyEnv = "TOKENGATE_FILTER_KEY"

var variableName = regexp.MustCompile(`^[A-Za-z_]\w{0,255}$`)

// Filter is a valid filter configuration. Generating adapts it to the target in
// place, so it serves once.
type Filter struct {
	KeyEnv   string
	Settings map[string]any

	hadKey bool
}

// DefaultFilter returns the text of envoy.yaml's filter configuration.
func DefaultFilter() []byte { return []byte(envoy.FilterConfig(envoy.Shipped())["value"].(string)) }

// ReadFilter reads JSON or YAML, which need not name a cluster or a key, and
// returns every mistake that the filter would find at load.
func ReadFilter(text []byte) (*Filter, []error) {
	settings, err := decode(text)
	if err != nil {
		return nil, []error{err}
	}
	f := &Filter{Settings: settings}
	_, f.hadKey = settings["key"]
	delete(settings, "key")
	settings["cluster"] = "tokengate"
	if _, given := settings["key_env"]; !given {
		settings["key_env"] = usualKeyEnv
	}
	if text, err = json.Marshal(settings, json.Deterministic(true)); err != nil {
		return nil, []error{err}
	}
	_, mistakes := filter.ParseConfig(text, func(string) string { return "known-only-to-the-proxy" })
	if f.KeyEnv, _ = settings["key_env"].(string); f.KeyEnv != "" && !variableName.MatchString(f.KeyEnv) {
		mistakes = append(mistakes, errors.New(`"key_env" must be a variable's name, such as `+usualKeyEnv))
	}
	return f, mistakes
}

// start begins the output for a proxy that knows the service as cluster.
func (f *Filter) start(cluster string) *Output {
	f.Settings["cluster"] = cluster
	out := &Output{}
	if f.hadKey {
		out.note(`"key" is left out: the proxy reads the key from %s`, f.KeyEnv)
	}
	return out
}

// policies returns the top level and each route.
func (f *Filter) policies() []map[string]any {
	policies := []map[string]any{f.Settings}
	routes, _ := f.Settings["routes"].([]any)
	for _, route := range routes {
		policies = append(policies, route.(map[string]any))
	}
	return policies
}

// has reports whether the top level or any route has a key.
func (f *Filter) has(key string) bool {
	return slices.ContainsFunc(f.policies(), func(policy map[string]any) bool { return policy[key] != nil })
}

// drop returns a key to its default everywhere.
func (f *Filter) drop(key string) {
	for _, policy := range f.policies() {
		delete(policy, key)
	}
}

// withholdsToken reports whether some route keeps the client's token from its upstream.
func (f *Filter) withholdsToken() bool {
	return slices.ContainsFunc(f.policies(), func(policy map[string]any) bool {
		return policy["forward_token"] == false || policy["phantom"] == true
	})
}
