package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

const (
	loneName = "A lone Redis"
	// confirmedTokens are few, as each deployment must issue its own.
	confirmedTokens = 25_000
)

var topologies = []struct {
	name    string
	options redisgroup.Options
}{
	{loneName, redisgroup.Options{}},
	{"Sentinel, two replicas", redisgroup.Options{Mode: redisgroup.Sentinel, Replicas: 2}},
	{"Sentinel, two replicas, TLS", redisgroup.Options{Mode: redisgroup.Sentinel, Replicas: 2, TLS: true}},
	{"Cluster, three primaries with two replicas each", redisgroup.Options{Mode: redisgroup.Cluster, Replicas: 2}},
}

// confirmed measures what it costs to have Redis's replicas confirm every call.
func confirmed(ctx context.Context, l *lab) (section, error) {
	var setups []*setup
	services := map[*setup]*tokengate{}
	for _, topology := range topologies {
		ours, err := l.startOnGroup(ctx, topology.options)
		if err != nil {
			return section{}, fmt.Errorf("%s: %w", topology.name, err)
		}
		ours.name = topology.name
		setups, services[ours.setup] = append(setups, ours.setup), ours
	}
	logins := func(connections, seconds int) func(*setup) (turn, error) {
		return func(s *setup) (turn, error) {
			ours := services[s]
			call := apiCall{url: ours.loginURL(), posts: ours.logins(ctx, "opaque", seconds)}
			return func() (sample, error) { return ours.measureCall(ctx, call, connections, seconds) }, nil
		}
	}

	first, err := l.race(setups, func(s *setup) (turn, error) {
		tokens, err := s.issue(ctx, confirmedTokens+warmUpTokens)
		return func() (sample, error) { return firstSightTurn(ctx, l, s, tokens[warmUpTokens:], tokens[:warmUpTokens]) }, err
	})
	if err != nil {
		return section{}, err
	}
	single, err := l.race(setups, logins(1, 1))
	if err != nil {
		return section{}, err
	}
	// Last, as so many logins set off rebuilds.
	many, err := l.race(setups, logins(connections, l.seconds))
	if err != nil {
		return section{}, err
	}
	return section{
		title: "Confirmed calls: first sight",
		table: first.tableAgainst(loneName),
		note: fmt.Sprintf("Each turn sends a new Envoy up to %s tokens, once each, over %d connections. Every server shares the same cores, and counts in the CPU times. "+
			"None keeps anything on disk. TLS is on Redis's links only, with client certificates.", count(confirmedTokens), connections),
		next: &section{
			title: "Confirmed calls: logins, one at a time",
			table: single.tableAgainst(loneName),
			note:  "Each turn lasts 1 s. On a network, add a round trip from the primary to its replicas.",
			next: &section{
				title: fmt.Sprintf("Confirmed calls: logins over %d connections", connections),
				table: many.tableAgainst(loneName),
			},
		},
	}, nil
}

// startOnGroup fails unless the service waits for replicas just when there are some.
func (l *lab) startOnGroup(ctx context.Context, options redisgroup.Options) (*tokengate, error) {
	options.Program = redisProgram
	group, err := redisgroup.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	l.onClose(group.Stop)
	var pids []int
	for _, node := range slices.Concat(group.Nodes, group.Sentinels) {
		info := node.Client.InfoMap(ctx, "server")
		pid, err := strconv.Atoi(info.Item("Server", "process_id"))
		if err != nil {
			return nil, errors.Join(info.Err(), err)
		}
		pids = append(pids, pid)
	}
	primary := group.Nodes[0].Client
	if err := primary.ConfigResetStat(ctx).Err(); err != nil { // the group's own start sends WAITs
		return nil, err
	}
	ours, err := l.startService(ctx, stack.ServiceOptions{RedisURL: group.Access.URL, Keys: stack.NewKeys(), Args: group.Access.Flags()}, pids...)
	if err != nil {
		return nil, err
	}
	waits, err := timesCalled(ctx, primary, "wait")
	if err == nil && (waits > 0) != (options.Replicas > 0) {
		return nil, fmt.Errorf("a primary with %d replicas was sent %d WAITs", options.Replicas, waits)
	}
	return ours, err
}
