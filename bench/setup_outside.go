package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tokengate/tokengate/internal/stack"
)

// startOutside starts replicas that share a Redis and have the provider as an issuer. The
// setting says how it is checked.
func (l *lab) startOutside(ctx context.Context, replicas int, setting string) ([]*setup, error) {
	sessions, err := l.startStore(ctx)
	if err != nil {
		return nil, err
	}
	config, err := l.writeIssuer(setting)
	if err != nil {
		return nil, err
	}

	keys, setups := stack.NewKeys(), make([]*setup, replicas)
	for i := range setups {
		replica, err := l.startReplica(ctx, sessions, keys, "--config", config)
		if err != nil {
			return nil, err
		}
		setups[i] = replica.setup
		setups[i].envoy.Config.Edit = addSettings([]string{`"issuers":["local","corp"]`})
	}
	return setups, nil
}

// writeIssuer returns a file for --config that has the provider as the issuer "corp".
func (l *lab) writeIssuer(setting string) (string, error) {
	dir, err := l.tempDir()
	if err != nil {
		return "", err
	}
	config := filepath.Join(dir, "tokengate.yaml")
	text := fmt.Appendf(nil, "issuers: [{name: corp, issuer: %q, audience: [%s], %s}]", jwtIssuer, idpAudience, setting)
	return config, os.WriteFile(config, text, 0o600)
}

// startVerifying starts tokengate on the provider's JWTs.
func (l *lab) startVerifying(ctx context.Context, p *idp) (*setup, error) {
	setups, err := l.startOutside(ctx, 1, fmt.Sprintf("jwks_url: %q", p.url+"/jwks"))
	if err != nil {
		return nil, err
	}
	setups[0].issue, setups[0].forge = p.issueJWTs, p.forgeJWT
	return setups[0], nil
}

// startIntrospecting starts two replicas on the provider's opaque tokens.
func (l *lab) startIntrospecting(ctx context.Context, p *idp) ([]*setup, error) {
	setups, err := l.startOutside(ctx, 2, fmt.Sprintf("rate: %d/1s, introspection: {url: %q}", providerRate, p.url+"/introspect"))
	for _, s := range setups {
		s.issue, s.forge = p.issueOpaque, func() (string, error) { return opaqueToken(), nil }
	}
	return setups, err
}
