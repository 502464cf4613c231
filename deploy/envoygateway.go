package deploy

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"os"

	"github.com/tokengate/tokengate/envoy"
)

// EnvoyGateway describes a Gateway that Envoy Gateway runs.
type EnvoyGateway struct {
	Service         Service
	Module          Module
	PullSecret      string
	Name, Namespace string
	Gateway         string
	KeySecret       string // in the namespace of the proxies' pods
}

// Generate writes an EnvoyExtensionPolicy and an EnvoyProxy.
func (g EnvoyGateway) Generate(ctx context.Context, f *Filter) (*Output, error) {
	fromService := g.Module.Source == ""
	authority, caErr := readCertificates(g.Service.CAFile)
	module, err := g.Module.resolve(ctx, g.Service, "oci", "https", "http")
	if err := errors.Join(err, caErr, checkPullSecret(g.PullSecret, module),
		checkName("--name", g.Name, objectName), checkName("--namespace", g.Namespace, namespaceName),
		checkName("--gateway", g.Gateway, objectName), checkName("--key-secret", g.KeySecret, objectName),
	); err != nil {
		return nil, err
	}
	g.Module = module

	out := f.start("tokengate")
	out.note(`put the filter key in the Secret %s, as "filter-key", in the namespace of the proxies' pods`, g.KeySecret)
	out.note("name the EnvoyProxy %s in the Gateway's spec.infrastructure.parametersRef", g.Name)
	out.note("Envoy Gateway does not reload a filter: after a trap, that worker answers 503 until its pod is restarted")
	data := map[string]any{
		"Gateway": g, "Filter": f,
		"Cluster": g.Service.cluster(envoy.Shipped(), map[string]any{"inline_string": authority}),
	}
	if fromService {
		data["ModuleAuthority"] = authority
	}
	return out, out.render("envoygateway", data)
}

// readCertificates leaves out whatever else the file has, such as a private key.
func readCertificates(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("--service-ca-file: %w", err)
	}
	var certificates []byte
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	if certificates == nil {
		return "", fmt.Errorf("--service-ca-file %q has no certificate in PEM", path)
	}
	return string(certificates), nil
}
