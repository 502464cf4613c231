package deploy

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strings"

	"github.com/tokengate/tokengate/envoy"
)

const envoyHeading = "# Written by `tokengate generate envoy`: a gateway with tokengate in front of one upstream.\n"

// Envoy describes a gateway that is configured by a file.
type Envoy struct {
	Service       Service
	Module        Module
	Listen, Admin string // IP:port; an empty Admin means no admin port
	Upstream      Address
}

// Generate writes envoy.yaml with these settings.
func (e *Envoy) Generate(ctx context.Context, f *Filter) (*Output, error) {
	bootstrap := envoy.Shipped()
	code, err := e.code(ctx)
	if err := errors.Join(err, envoy.SetListeners(bootstrap, e.Listen, e.Admin)); err != nil {
		return nil, err
	}
	out := f.start("tokengate")
	config, err := filterJSON(f)
	if err != nil {
		return nil, err
	}
	envoy.FilterConfig(bootstrap)["value"] = string(config) + "\n"
	envoy.VM(bootstrap)["code"] = code
	envoy.VM(bootstrap)["environment_variables"] = map[string]any{"host_env_keys": []string{f.KeyEnv}}
	envoy.SetHost(envoy.UpstreamCluster(bootstrap), e.Upstream.Host, e.Upstream.Port)
	e.Service.cluster(bootstrap, map[string]any{"filename": e.Service.CAFile})

	text, err := envoy.Commented(bootstrap)
	out.YAML = append([]byte(envoyHeading), text...)
	out.note("put the filter key in Envoy's environment as %s", f.KeyEnv)
	return out, err
}

// filterJSON indents only a small configuration, as spaces count towards the filter's limit.
func filterJSON(f *Filter) ([]byte, error) {
	text, err := json.Marshal(f.Settings, json.Deterministic(true))
	if err != nil || len(text) > 64<<10 {
		return text, err
	}
	return json.Marshal(f.Settings, json.Deterministic(true), jsontext.WithIndent("  "))
}

func (e *Envoy) code(ctx context.Context) (map[string]any, error) {
	switch {
	case strings.Contains(e.Module.Source, "://"):
		return nil, errors.New("--module must be a file's path: without it, Envoy fetches the module from --service")
	case e.Module.Source != "" && e.Module.SHA256 != "":
		return nil, errSumOfFile
	case e.Module.Source != "":
		return map[string]any{"local": map[string]any{"filename": e.Module.Source}}, nil
	}
	module, err := e.Module.resolve(ctx, e.Service)
	return map[string]any{"remote": map[string]any{
		"http_uri": map[string]any{"uri": module.Source, "cluster": "tokengate", "timeout": "10s"},
		"sha256":   module.SHA256,
		// Envoy waits for the service. Once it gave up, it would refuse requests for good.
		"retry_policy": map[string]any{
			"num_retries":    1_000_000,
			"retry_back_off": map[string]any{"base_interval": "0.5s", "max_interval": "5s"},
		},
	}}, err
}
