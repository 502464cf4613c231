package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tokengate/tokengate/controlplane/admin"
)

const (
	revokeTarget    = 300 * time.Millisecond
	revokesPerRound = 8
)

// revoke measures how long a revoke call takes to return.
func revoke(ctx context.Context, l *lab) (section, error) {
	ours, err := l.startTokengate(ctx)
	if err != nil {
		return section{}, err
	}
	g, err := l.startGateway(ctx, ours.setup)
	if err != nil {
		return section{}, err
	}
	times := make([]time.Duration, revokesPerRound*l.rounds)
	for i := range times {
		if times[i], err = timeRevoke(ctx, ours, g); err != nil {
			return section{}, err
		}
	}

	slowest := slices.Max(times)
	return section{
		title: "Revocation",
		table: table{{"Revokes", "Median", "Slowest"}, {count(len(times)), millis(median(times)), millis(slowest)}},
		note:  "At the default lease. Each token was in the gateway's cache, and got 401 as soon as its revoke had returned.",
		targets: []target{{
			goal:     fmt.Sprintf("Revocation: every call returns in under %s", revokeTarget),
			measured: millis(slowest),
			met:      slowest < revokeTarget,
		}},
	}, nil
}

func timeRevoke(ctx context.Context, ours *tokengate, g *gateway) (time.Duration, error) {
	token, err := ours.logIn(ctx)
	if err != nil {
		return 0, err
	}
	if err := g.expect(ctx, token, http.StatusOK); err != nil {
		return 0, fmt.Errorf("before the revoke: %w", err)
	}
	start := time.Now()
	if _, err := ours.admin.Revoke(ctx, admin.RevokeRequest{Token: token}); err != nil {
		return 0, err
	}
	took := time.Since(start)
	if err := g.expect(ctx, token, http.StatusUnauthorized); err != nil {
		return 0, fmt.Errorf("after the revoke: %w", err)
	}
	return took, nil
}
