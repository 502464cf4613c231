package deploy

import (
	"net/url"

	"github.com/tokengate/tokengate/envoy"
)

// Service is how a proxy reaches the control service's --filter-listen address.
type Service struct {
	Address
	CAFile string // the authority of its certificate; "" means no TLS
}

// KubernetesService is that of the Helm chart, installed as the docs say.
var KubernetesService = Address{"tokengate.tokengate.svc.cluster.local", 8083}

func (s Service) moduleURL() string {
	u := url.URL{Scheme: "http", Host: s.String(), Path: "/tokengate.wasm"}
	if s.CAFile != "" {
		u.Scheme = "https"
	}
	return u.String()
}

// cluster points the bootstrap's control cluster at the service, and returns it.
// With TLS, authority is the Envoy data source of the certificates to trust.
func (s Service) cluster(bootstrap, authority map[string]any) map[string]any {
	cluster := envoy.ControlCluster(bootstrap)
	envoy.SetHost(cluster, s.Host, s.Port)
	if s.CAFile == "" {
		return cluster
	}
	// Unless it is told a name, Envoy accepts any certificate from the authority.
	name := map[string]any{"san_type": "IP_ADDRESS", "matcher": map[string]any{"exact": s.Host}}
	tls := map[string]any{
		"@type": "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext",
		"common_tls_context": map[string]any{
			"tls_params":         map[string]any{"tls_maximum_protocol_version": "TLSv1_3"},
			"validation_context": map[string]any{"trusted_ca": authority, "match_typed_subject_alt_names": []any{name}},
		},
	}
	if !s.isIP() {
		name["san_type"], tls["sni"] = "DNS", s.Host
	}
	cluster["transport_socket"] = map[string]any{"name": "envoy.transport_sockets.tls", "typed_config": tls}
	return cluster
}
