package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/clients"
)

const (
	commandSessions = 100_000
	commandClients  = 1000
	crowdedSessions = 1000
)

// commands times each call and command once it has a large store to work on.
func commands(ctx context.Context, l *lab) (section, error) {
	c, err := l.startCaller(ctx)
	if err != nil {
		return section{}, err
	}
	document, err := c.extract(ctx, "GET /openapi.json", `(\{.*)`)
	if err == nil {
		err = confirmAllTimed([]byte(document), chores)
	}
	if err != nil {
		return section{}, err
	}
	starts, err := l.timeStarts(ctx, c.tokengate)
	if err != nil {
		return section{}, err
	}

	rows := table{{"Call or command", "Median", "Slowest"}}
	for _, chore := range chores {
		took, err := c.time(ctx, chore)
		if err != nil {
			return section{}, fmt.Errorf("%s: %w", chore.text, err)
		}
		shown, _, _ := strings.Cut(chore.text, "&code_") // PKCE's values are long, and say nothing
		rows = append(rows, took.row("`"+shown+"`"))
	}
	return section{
		title: "Each call and command",
		table: rows,
		note: fmt.Sprintf("One at a time, among %s sessions and %s clients, with each answer checked. The subject `few` has 3 sessions, `crowded` has %s, and the client `rare` has none. "+
			"A word in capitals is made anew for each call: a SUBJECT or CLIENT has one session, and OUTSIDE is an opaque token of a provider on loopback.",
			count(commandSessions), count(commandClients), count(crowdedSessions)),
		next: &starts,
	}, nil
}

func (l *lab) startCaller(ctx context.Context) (*caller, error) {
	sessions, err := l.startPopulation(ctx)
	if err != nil {
		return nil, err
	}
	if err := sessions.growTo(ctx, commandSessions); err != nil {
		return nil, err
	}
	c := new(caller)
	if c.provider, err = l.startIDP(); err != nil {
		return nil, err
	}
	config, err := l.writeIssuer(fmt.Sprintf("jwks_url: %q, introspection: {url: %q}, logout_audience: %s, events_audience: %[3]s",
		c.provider.url+"/jwks", c.provider.url+"/introspect", idpAudience))
	if err != nil {
		return nil, err
	}
	if c.tokengate, err = l.startReplica(ctx, sessions.store, sessions.keys, "--config", config, "--login-url", c.provider.url+"/login"); err != nil {
		return nil, err
	}
	if err := c.populate(ctx); err != nil {
		return nil, err
	}
	g, err := l.startGateway(ctx, c.setup)
	if err != nil {
		return nil, err
	}
	c.gateway = g.url
	return c, nil
}

func (c *caller) populate(ctx context.Context) error {
	ids := []string{"service", "rare"}
	for i := len(ids); i < commandClients; i++ {
		ids = append(ids, "client-"+strconv.Itoa(i))
	}
	for _, id := range slices.Backward(ids) {
		client, err := c.admin.CreateClient(ctx, admin.ClientSettings{ClientID: id, GrantTypes: clients.GrantTypes, RedirectURIs: []string{"https://shop.example/callback"}})
		if err != nil {
			return err
		}
		c.secret = client.ClientSecret
	}
	for subject, sessions := range map[string]int{"few": 3, "crowded": crowdedSessions} {
		if _, err := c.issuing(func(r *admin.IssueRequest) { r.Subject = subject }).issue(ctx, sessions); err != nil {
			return err
		}
	}
	return nil
}
