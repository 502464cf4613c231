package main

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tokengate/tokengate/deploy"
)

func generateEnvoyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "envoy",
		Short:   "Write the configuration of an Envoy gateway",
		Example: "  tokengate generate envoy --config filter.yaml --upstream app.internal:8000 > envoy.yaml",
	}
	target := &deploy.Envoy{
		Service:  deploy.Service{Address: deploy.Address{Host: "127.0.0.1", Port: 8083}},
		Upstream: deploy.Address{Host: "127.0.0.1", Port: 8000},
	}
	flags := cmd.Flags()
	addServiceFlags(flags, &target.Service, "by its path where Envoy runs")
	addModuleFlags(flags, &target.Module, "its path where Envoy runs")
	flags.StringVar(&target.Listen, "listen", "127.0.0.1:8080", "the gateway's `ip:port`; 0.0.0.0:8080 faces the network")
	flags.StringVar(&target.Admin, "admin-listen", "127.0.0.1:9901", "the `ip:port` of Envoy's admin port, or \"\" for none")
	flags.Var(&target.Upstream, "upstream", "the service to protect")
	return generating(cmd, target)
}

func generateIstioCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "istio",
		Short: "Write the manifests for an Istio gateway or for sidecars",
		Example: "  tokengate generate istio --config filter.yaml | kubectl apply -f -\n" +
			"  tokengate generate istio --config filter.yaml --sidecar --namespace shop --selector app=orders",
	}
	target := &deploy.Istio{Service: deploy.Service{Address: deploy.KubernetesService}}
	flags := cmd.Flags()
	addServiceFlags(flags, &target.Service, "by its path in the istio-proxy container")
	addModuleFlags(flags, &target.Module, "an oci://, https:// or http:// URL, or its path in the istio-proxy container")
	flags.StringVar(&target.PullSecret, "pull-secret", "", pullSecretUsage)
	flags.StringVar(&target.Name, "name", "", "the resources' name (default tokengate, or tokengate-sidecar)")
	flags.StringVarP(&target.Namespace, "namespace", "n", "", `the proxies' namespace (default istio-system, or "default" with --gateway or --sidecar)`)
	flags.StringToStringVar(&target.Selector, "selector", nil, "the pods' `labels`, as key=value,... (default istio=ingressgateway for a gateway)")
	flags.StringVar(&target.Gateway, "gateway", "", "the `name` of a Gateway of the Gateway API, in place of --selector")
	flags.BoolVar(&target.Sidecar, "sidecar", false, "check the requests that reach the selected pods' sidecars")
	flags.BoolVar(&target.KeepLimits, "keep-limits", false, "charge rate limits on these sidecars, as no gateway does")
	flags.UintSliceVar(&target.TCPPorts, "tcp-ports", nil, "with --sidecar: `ports` that take other protocols than HTTP, unchecked")
	flags.BoolVar(&target.WithSidecars, "with-sidecars", false, "always forward the token, as sidecars behind this gateway check it again")
	flags.DurationVar(&target.StreamIdleTimeout, "stream-idle-timeout", 5*time.Minute, "end a request or stream that is silent for this long; 0 never does")
	return generating(cmd, target)
}

func generateEnvoyGatewayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "envoy-gateway",
		Short:   "Write the manifests for a Gateway of Envoy Gateway",
		Example: "  tokengate generate envoy-gateway --config filter.yaml --gateway eg | kubectl apply -f -",
	}
	target := &deploy.EnvoyGateway{Service: deploy.Service{Address: deploy.KubernetesService}}
	flags := cmd.Flags()
	addServiceFlags(flags, &target.Service, "whose certificates are copied into the output")
	addModuleFlags(flags, &target.Module, "an oci://, https:// or http:// URL")
	flags.StringVar(&target.PullSecret, "pull-secret", "", pullSecretUsage)
	flags.StringVar(&target.Name, "name", "tokengate", "the resources' name")
	flags.StringVarP(&target.Namespace, "namespace", "n", "default", "the Gateway's namespace")
	flags.StringVar(&target.Gateway, "gateway", "eg", "the Gateway's `name`")
	flags.StringVar(&target.KeySecret, "key-secret", "tokengate-filter-key", "the `name` of the Secret, beside the proxies' pods, whose \"filter-key\" is the key")
	return generating(cmd, target)
}

const pullSecretUsage = "the `name` of the Secret that opens the module's registry" //nolint:gosec // a flag's help

func addServiceFlags(flags *pflag.FlagSet, service *deploy.Service, caFile string) {
	flags.Var(&service.Address, "service", "the control service's filter port")
	flags.StringVar(&service.CAFile, "service-ca-file", "", "use TLS to the service, and trust the authority in this `file`, "+caFile)
}

func addModuleFlags(flags *pflag.FlagSet, module *deploy.Module, source string) {
	flags.StringVar(&module.Source, "module", "", "the Wasm module: "+source+"; by default the service serves it")
	flags.StringVar(&module.SHA256, "sha256", "", "the checksum of the module or its image; over HTTP, by default that of this binary's module")
}
