package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Istio describes the proxies of a mesh that are to run the filter: a gateway's, or sidecars.
type Istio struct {
	Service           Service
	Module            Module
	PullSecret        string
	Name, Namespace   string
	Selector          map[string]string // the pods' labels
	Gateway           string            // a Gateway of the Gateway API, in place of Selector
	StreamIdleTimeout time.Duration

	Sidecar      bool
	KeepLimits   bool   // on sidecars with no filter in front
	TCPPorts     []uint // of sidecars, where connections that are not HTTP may pass unchecked
	WithSidecars bool   // on a gateway whose upstreams run the filter too
}

// Generate writes a WasmPlugin, an EnvoyFilter, a DestinationRule and, for sidecars, an AuthorizationPolicy.
func (i Istio) Generate(ctx context.Context, f *Filter) (*Output, error) {
	i.setDefaults()
	fromService := i.Module.Source == ""
	module, err := i.Module.resolve(ctx, i.Service, "oci", "https", "http", "file")
	if err := errors.Join(err, i.check(), checkPullSecret(i.PullSecret, module)); err != nil {
		return nil, err
	}
	i.Module = module

	out := f.start(fmt.Sprintf("outbound|%d||%s", i.Service.Port, i.Service.Host))
	if i.Sidecar {
		i.fitSidecar(f, out)
	} else {
		i.fitGateway(f, out)
	}
	out.note("before you apply this, put the filter key in the istio-proxy container's environment as %s", f.KeyEnv)
	if fromService {
		out.note("Istio's agent fetches the module from the service outside the mesh's mTLS, and denies every request if it cannot, " +
			"or if the service is of another version. For production, push it with `tokengate generate image` and pass --module oci://...")
	}
	return out, out.render("istio", map[string]any{
		"Istio": i, "Filter": f,
		"IdleTimeout": strconv.FormatFloat(i.StreamIdleTimeout.Seconds(), 'f', -1, 64) + "s",
	})
}

func (i *Istio) setDefaults() {
	switch {
	case i.Sidecar:
		i.Name, i.Namespace = cmp.Or(i.Name, "tokengate-sidecar"), cmp.Or(i.Namespace, "default")
	case i.Gateway != "":
		i.Name, i.Namespace = cmp.Or(i.Name, "tokengate"), cmp.Or(i.Namespace, "default")
	default:
		i.Name, i.Namespace = cmp.Or(i.Name, "tokengate"), cmp.Or(i.Namespace, "istio-system")
		if len(i.Selector) == 0 {
			i.Selector = map[string]string{"istio": "ingressgateway"}
		}
	}
}

func (i *Istio) check() error {
	mistakes := []error{checkName("--name", i.Name, objectName), checkName("--namespace", i.Namespace, namespaceName)}
	refuse := func(wrong bool, why string) {
		if wrong {
			mistakes = append(mistakes, errors.New(why))
		}
	}
	if i.Gateway != "" {
		mistakes = append(mistakes, checkName("--gateway", i.Gateway, objectName))
	}
	for key, value := range i.Selector {
		refuse(!label.MatchString(key+"="+value), fmt.Sprintf("--selector %q must be a label, such as app=orders", key+"="+value))
	}
	// Istio names a cluster for the whole name, which a short one would not match.
	refuse(i.Service.isIP() || strings.Count(i.Service.Host, ".") < 2 || strings.HasSuffix(i.Service.Host, ".svc"),
		"--service must have the Service's whole name, such as "+KubernetesService.String())
	refuse(i.Service.CAFile != "" && i.Module.Source == "",
		"--service-ca-file needs --module: Istio's agent would not trust that authority to fetch the module from the service")
	refuse(i.Gateway != "" && len(i.Selector) > 0, "give --gateway or --selector, not both")
	refuse(i.Sidecar && len(i.Selector) == 0, "--sidecar needs --selector, such as app=orders")
	refuse(i.Sidecar && i.WithSidecars, "--with-sidecars is for a gateway, not for --sidecar")
	refuse(!i.Sidecar && i.KeepLimits, "--keep-limits is for --sidecar: a gateway always keeps them")
	refuse(!i.Sidecar && len(i.TCPPorts) > 0, "--tcp-ports is for --sidecar")
	refuse(slices.ContainsFunc(i.TCPPorts, func(port uint) bool { return port == 0 || port > math.MaxUint16 }), "--tcp-ports must be from 1 to 65535")
	refuse(i.StreamIdleTimeout < 0, "--stream-idle-timeout must not be negative")
	return errors.Join(mistakes...)
}

func (i *Istio) fitSidecar(f *Filter, out *Output) {
	f.Settings["bloom"] = false // or every login would be sent to every sidecar
	if f.has("limits") && !i.KeepLimits {
		f.drop("limits")
		out.note("rate limits are left out, so that only the gateway charges a request; with no filter in front, pass --keep-limits")
	}
	if f.withholdsToken() {
		out.note(`generate the gateway's configuration with --with-sidecars, or its "forward_token" or "phantom" keeps the token from the sidecars`)
	}
	warnOfQueryTokens(f, out)
	out.note("connections to these pods that are not HTTP are denied, as the filter cannot check them; --tcp-ports lists exceptions")
	out.note("list these pods under the Helm chart's networkPolicy.filter, or they cannot reach the service")
	out.note("if a Sidecar resource limits these pods' egress hosts, add */%s to them", i.Service.Host)
}

func (i *Istio) fitGateway(f *Filter, out *Output) {
	switch {
	case f.withholdsToken() && i.WithSidecars:
		f.drop("forward_token")
		f.drop("phantom")
		out.note(`"forward_token" and "phantom" are left to the sidecars: an upstream without the filter gets the client's token`)
	case f.withholdsToken():
		out.note(`if sidecars run the filter too, pass --with-sidecars: they need the token that "forward_token" or "phantom" withholds`)
	}
	if i.WithSidecars {
		warnOfQueryTokens(f, out)
	}
}

func warnOfQueryTokens(f *Filter, out *Output) {
	if f.has("token_query") {
		out.note(`a gateway's filter removes a "token_query" parameter, so a sidecar's filter behind it finds no token there`)
	}
}
