package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tokengate/tokengate/bench/wrk"
)

// A shape is one kind of traffic, which tokengate and the peer both get.
type shape struct {
	name       string
	ours, peer *setup
	load       wrk.Load // what differs from the cached scenario's
	// send, if set, takes wrk's place. It is given the tokens that were issued.
	send func(g *gateway, tokens []string) (sample, error)
	// users is how many tokens are issued, if not cachedTokens.
	users int
}

// shapes measures the kinds of traffic that the other scenarios leave out.
func shapes(ctx context.Context, l *lab) (section, error) {
	all, err := l.startShapes(ctx)
	if err != nil {
		return section{}, err
	}
	rows, err := l.raceShapes(ctx, all)
	return section{
		title: "Other traffic",
		table: rows,
		note: fmt.Sprintf("The peer is %s, and gets the same traffic with tokens of about the same size. It keeps no dead tokens, "+
			"so its expired and revoked ones are unknown ones. HTTP/2 is sent by h2load, with one token.", peerName),
	}, err
}

// kinds measures each kind of token in each of its fates.
func kinds(ctx context.Context, l *lab) (section, error) {
	peer, ours, err := l.startRivals(ctx)
	if err != nil {
		return section{}, err
	}
	all, err := l.startKinds(ctx, ours, peer)
	if err != nil {
		return section{}, err
	}
	rows, err := l.raceShapes(ctx, all)
	return section{
		title: "Cookies and JWTs",
		table: rows,
		note: fmt.Sprintf("The peer is %s, and gets its opaque bearer tokens: live, unseen or unknown. "+
			"Forgeries are never repeated, come over %d connections, and get 401 or, past the budget of checks, 503.", peerName, floodConnections),
	}, err
}

func (l *lab) raceShapes(ctx context.Context, all []shape) (table, error) {
	rows := table{{"Traffic", "tokengate's requests/s", "The peer's", "Ratio", "Ratio by round", "Envoy CPU per request", "From the cache"}}
	for _, shape := range all {
		result, err := shape.race(ctx, l)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", shape.name, err)
		}
		ours := result.samples[tokengateName]
		low, high := result.ratioRange(tokengateName, peerName)
		rows = append(rows, []string{
			shape.name, count(medianOf(ours, sample.Rate)), count(medianOf(result.samples[peerName], sample.Rate)),
			fmt.Sprintf("%.2f", result.ratio(tokengateName, peerName)), fmt.Sprintf("%.2f-%.2f", low, high), micros(medianOf(ours, sample.envoyCPUEach)),
			fmt.Sprintf("%.0f%%", 100*medianOf(ours, hitRate)),
		})
	}
	return rows, nil
}

func hitRate(s sample) float64 {
	return s.perRequest(filterCounter("hits")) / s.perRequest(filterCounter("requests"))
}

func (s *shape) race(ctx context.Context, l *lab) (standings, error) {
	var gateways []*gateway
	defer func() {
		for _, g := range gateways {
			g.Stop()
		}
	}()
	load := s.load
	load.Connections, load.Seconds, load.Status = connections, l.seconds, max(load.Status, http.StatusOK)
	return l.race([]*setup{s.ours, s.peer}, func(rival *setup) (turn, error) {
		tokens, err := rival.issue(ctx, max(s.users, cachedTokens))
		if err != nil {
			return nil, err
		}
		g, err := l.startGateway(ctx, rival)
		if err != nil {
			return nil, err
		}
		gateways = append(gateways, g)
		load := load
		if load.Tokens = tokens; load.BodySize > 0 {
			load.Tokens = tokens[:connections] // wrk holds a request for each
		}
		next := func() (sample, error) { return g.measure(ctx, load) }
		if s.send != nil {
			next = func() (sample, error) { return s.send(g, tokens) }
		}
		_, err = next() // to warm up
		return next, err
	})
}
