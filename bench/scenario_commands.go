package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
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

// A chore is a call or a command. In its text, TOKEN is a new session's and N is a number not used before.
type chore struct {
	text    string
	repeats int
}

var chores = []chore{
	{`POST /v1/sessions {"subject":"N"}`, 50},
	{`GET /v1/sessions?subject=few`, 50},
	{`GET /v1/sessions?subject=crowded&limit=1000`, 20},
	{`GET /v1/sessions?client_id=rare`, 3},
	{`PATCH /v1/sessions?subject=few {"plan":"N"}`, 3},
	{`PATCH /v1/sessions?subject=crowded {"plan":"N"}`, 3},
	{`POST /v1/inspections {"token":"TOKEN"}`, 50},
	{`POST /v1/revocations {"token":"TOKEN"}`, 3},
	{`GET /v1/revocations`, 50},
	{`DELETE /v1/blocks?subject=few`, 50},
	{`POST /v1/clients {"client_id":"N","grant_types":["client_credentials"]}`, 50},
	{`GET /v1/clients`, 20},
	{`GET /v1/clients/service`, 50},
	{`PUT /v1/clients/rare {"name":"N","grant_types":["client_credentials"]}`, 3},
	{`GET /v1/keys`, 50},
	{`POST /v1/keys {}`, 1},
	{`GET /v1/activity`, 50},
	{`POST /v1/sweeps`, 1},
	{`POST /v1/checkups {}`, 3},
	{`GET /metrics`, 50},
	{`GET /openapi.json`, 50},
	{`GET /console/`, 50},
	{`POST /oauth2/token grant_type=client_credentials`, 50},
	{`POST /oauth2/introspect token=TOKEN`, 50},
	{`POST /oauth2/revoke token=TOKEN`, 3},
	{`GET /oauth2/jwks`, 50},
	{`GET /.well-known/oauth-authorization-server`, 50},
	{`tokengate version`, 20},
	{`tokengate issue --subject N`, 20},
	{`tokengate inspect TOKEN`, 20},
	{`tokengate revoke --token TOKEN`, 3},
	{`tokengate sessions --subject few`, 20},
	{`tokengate sessions --subject crowded`, 20},
	{`tokengate sessions --client-id rare`, 3},
	{`tokengate clients`, 20},
	{`tokengate doctor`, 3},
	{`tokengate generate envoy`, 20},
	{`tokengate generate istio`, 20},
	{`tokengate generate envoy-gateway`, 20},
}

// commands times each call and command once it has a large store to work on.
func commands(ctx context.Context, l *lab) (section, error) {
	sessions, err := l.startPopulation(ctx)
	if err != nil {
		return section{}, err
	}
	if err := sessions.growTo(ctx, commandSessions); err != nil {
		return section{}, err
	}
	ours, err := l.startReplica(ctx, sessions.store, sessions.keys)
	if err != nil {
		return section{}, err
	}
	c := &caller{tokengate: ours, binary: filepath.Join(l.build, "tokengate")}
	if err := c.populate(ctx); err != nil {
		return section{}, err
	}

	rows := table{{"Call or command", "Median", "Slowest"}}
	for _, chore := range chores {
		took, err := c.time(ctx, chore)
		if err != nil {
			return section{}, fmt.Errorf("%s: %w", chore.text, err)
		}
		rows = append(rows, []string{"`" + chore.text + "`", millis(median(took)), millis(slices.Max(took))})
	}
	return section{
		title: "Each call and command",
		table: rows,
		note: fmt.Sprintf("One at a time, among %s sessions and %s clients. The subject `few` has 3 sessions, `crowded` has %s, and the client `rare` has none.",
			count(commandSessions), count(commandClients), count(crowdedSessions)),
	}, nil
}

type caller struct {
	*tokengate
	binary string
	secret string // of the client "service"
	serial int
}

func (c *caller) populate(ctx context.Context) error {
	ids := []string{"service", "rare"}
	for i := len(ids); i < commandClients; i++ {
		ids = append(ids, "client-"+strconv.Itoa(i))
	}
	for _, id := range slices.Backward(ids) {
		client, err := c.admin.CreateClient(ctx, admin.ClientSettings{ClientID: id, GrantTypes: []string{clients.ClientCredentials}})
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
	return c.awaitSnapshot(ctx, 0)
}

func (c *caller) time(ctx context.Context, chore chore) (latencies, error) {
	tokens, err := c.issuing(func(r *admin.IssueRequest) { r.ClientID = "service" }).issue(ctx, chore.repeats)
	if err != nil {
		return nil, err
	}
	return timeEach(chore.repeats, func(i int) error {
		c.serial++
		words := strings.Fields(strings.NewReplacer("TOKEN", tokens[i], "N", strconv.Itoa(c.serial)).Replace(chore.text))
		if words[0] == "tokengate" {
			return c.run(ctx, words[1:])
		}
		return c.call(ctx, words[0], words[1], strings.Join(words[2:], ""))
	})
}

func (c *caller) run(ctx context.Context, args []string) error {
	command := exec.CommandContext(ctx, c.binary, args...)
	command.Env = []string{"TOKENGATE_URL=" + c.service.AdminURL(), "TOKENGATE_ADMIN_KEY=" + c.service.Options.Keys.Admin}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

func (c *caller) call(ctx context.Context, method, path, body string) error {
	public := strings.Contains(path, "oauth")
	origin := c.service.AdminURL()
	if public {
		origin = "http://" + c.service.Options.Listen
	}
	request, err := http.NewRequestWithContext(ctx, method, origin+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	if request.Header.Set("Authorization", "Bearer "+c.service.Options.Keys.Admin); public {
		request.SetBasicAuth("service", c.secret)
		request.Header.Set("Content-Type", formType)
	}
	response, err := client.Transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s: %s", response.Status, answer)
	}
	return err
}
