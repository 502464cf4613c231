package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tokengate/tokengate/bench/wrk"
	"github.com/tokengate/tokengate/controlplane/admin"
)

const (
	revocationsPerSecond = 1000
	churnTarget          = 0.05
	// churnTokens fill most of the cache, so that a revocation has many entries to disturb.
	churnTokens = 20_000

	quietName     = "No revocations"
	elsewhereName = "Revocations in another deployment"
	churnName     = "Revocations that the worker hears of"
)

// amidRevocations measures cache hits while other users' sessions are being revoked.
func amidRevocations(ctx context.Context, l *lab) (section, error) {
	peer, ours, err := l.startRivals(ctx)
	if err != nil {
		return section{}, err
	}
	other, err := l.startTokengate(ctx)
	if err != nil {
		return section{}, err
	}
	tokens, err := ours.issue(ctx, churnTokens)
	if err != nil {
		return section{}, err
	}
	revoking := map[string]*tokengate{elsewhereName: other, churnName: ours}
	named := func(name string) *setup { return ours.changed(func(s *setup) { s.name = name }) }
	g, err := l.startGateway(ctx, ours.setup)
	if err != nil {
		return section{}, err
	}
	result, err := l.race([]*setup{named(quietName), named(elsewhereName), named(churnName), peer}, func(s *setup) (turn, error) {
		if s == peer {
			return cachedTurn(ctx, l, s, churnTokens)
		}
		return func() (sample, error) { return churnTurn(ctx, l, g, tokens, revoking[s.name]) }, nil
	})
	if err != nil {
		return section{}, err
	}

	spare := medianOf(result.samples[churnName], func(s sample) float64 { return s.perRequest(filterCounter("misses")) })
	return section{
		title: "Hits among revocations",
		table: result.table(),
		note: fmt.Sprintf("%s cached tokens in turn over %d connections, while %s other sessions are revoked each second; %.2f%% of requests then waited for a check. "+
			"The revocations take their CPU from the same cores, so the second row shows that cost alone.",
			count(churnTokens), connections, count(revocationsPerSecond), 100*spare),
		targets: []target{
			result.lossTarget(churnName, quietName, "Hits among revocations", churnTarget),
			result.lossTarget(churnName, elsewhereName, "Hits among revocations", churnTarget),
		},
	}, nil
}

// churnTurn revokes nothing if there is no service to revoke at.
func churnTurn(ctx context.Context, l *lab, g *gateway, tokens []string, service *tokengate) (result sample, err error) {
	measure := func() (err error) {
		result, err = g.measure(ctx, wrk.Load{Connections: connections, Seconds: l.seconds, Tokens: tokens, Status: http.StatusOK})
		return err
	}
	var doomed []string
	if service != nil {
		if doomed, err = service.issue(ctx, revocationsPerSecond*(l.seconds+1)); err != nil {
			return sample{}, err
		}
	}
	if err := g.warmUp(ctx, tokens); err != nil {
		return sample{}, err
	}
	if service == nil {
		err = measure()
		return result, err
	}
	err = during(revocationsPerSecond, func(i int) error {
		_, err := service.admin.Revoke(ctx, admin.RevokeRequest{Token: doomed[i%len(doomed)], Wait: new(false)})
		return err
	}, measure)
	return result, err
}
