package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/tokengate/tokengate/bench/wrk"
	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/clients"
)

const (
	// newUsersPerSecond is above what any turn gets through, so each login is a user's first.
	newUsersPerSecond = 40_000
	refreshedSessions = 2000
	inspectedTokens   = 1000

	formType = "application/x-www-form-urlencoded"
	hasToken = `"access_token":"`
)

// An apiCall is one kind of call to the service. Its posts are made anew for each turn.
type apiCall struct {
	name   string
	url    string
	target float64 // zero for none
	posts  func() (wrk.Posts, error)
}

// calls measures the service's own endpoints, called directly, beside the request rate
// of the peer's whole gateway.
func calls(ctx context.Context, l *lab) (section, error) {
	peer, ours, err := l.startRivals(ctx)
	if err != nil {
		return section{}, err
	}
	all, err := ours.apiCalls(ctx, l)
	if err != nil {
		return section{}, err
	}
	setups, turns := []*setup{peer}, map[string]turn{}
	if turns[peerName], err = cachedTurn(ctx, l, peer, cachedTokens); err != nil {
		return section{}, err
	}
	for _, call := range all {
		setups = append(setups, &setup{name: call.name})
		turns[call.name] = func() (sample, error) { return ours.measureCall(ctx, call, connections, l.seconds) }
	}
	result, err := l.race(setups, func(s *setup) (turn, error) { return turns[s.name], nil })
	if err != nil {
		return section{}, err
	}

	var targets []target
	for _, call := range all {
		if call.target > 0 {
			targets = append(targets, result.speedTarget(call.name, peerName, call.name, call.target))
		}
	}
	return section{
		title: "Calls to the service",
		table: result.table(),
		note: fmt.Sprintf("One replica, over %d connections, with its audit log written to a pipe. The body of every answer was checked. "+
			"Logins are each a new user's, with a refresh token. Refreshes go round %s sessions and spend each token once. "+
			"All client_credentials tokens are one client's. Refreshes and introspections authenticate their client.",
			connections, count(refreshedSessions)),
		targets: targets,
	}, nil
}

func (t *tokengate) measureCall(ctx context.Context, call apiCall, connections, seconds int) (sample, error) {
	posts, err := call.posts()
	if err != nil {
		return sample{}, err
	}
	posts.Connections, posts.Seconds = connections, seconds
	backendCPU := cpuMeter(t.backend...)
	result, err := wrk.Post(ctx, call.url, posts)
	if err != nil {
		return sample{}, err
	}
	spent, err := backendCPU()
	return sample{Result: result, backendCPU: spent}, err
}

func (t *tokengate) loginURL() string { return t.service.AdminURL() + "/v1/sessions" }

func newLoginFor(format string) admin.IssueRequest {
	request := newLogin()
	request.Format = format
	return request
}

// logins makes enough for a turn.
func (t *tokengate) logins(ctx context.Context, format string, seconds int) func() (wrk.Posts, error) {
	return func() (wrk.Posts, error) {
		bodies, err := collect(ctx, newUsersPerSecond*seconds, func() (string, error) {
			body, err := json.Marshal(newLoginFor(format))
			return string(body), err
		})
		return wrk.Posts{Authorization: "Bearer " + t.service.Options.Keys.Admin, ContentType: "application/json", Bodies: bodies, Want: hasToken}, err
	}
}

func (t *tokengate) apiCalls(ctx context.Context, l *lab) ([]apiCall, error) {
	registered, err := t.admin.CreateClient(ctx, admin.ClientSettings{
		ClientID: clientID, Scope: scope, GrantTypes: []string{clients.ClientCredentials, clients.RefreshToken}, Introspect: true,
	})
	if err != nil {
		return nil, err
	}
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte(clientID+":"+registered.ClientSecret))

	forms := func(n int, format string, body func(admin.Issued) string) ([]string, error) {
		return collect(ctx, n, func() (string, error) {
			issued, err := t.admin.Issue(ctx, newLoginFor(format))
			return body(issued), err
		})
	}
	refreshes := func(format string) func() (wrk.Posts, error) {
		const grant = "grant_type=refresh_token&refresh_token="
		return func() (wrk.Posts, error) {
			bodies, err := forms(refreshedSessions, format, func(i admin.Issued) string { return grant + i.RefreshToken })
			return wrk.Posts{Authorization: basic, ContentType: formType, Bodies: bodies, Want: hasToken, Chain: grant}, err
		}
	}
	introspections := func(format string) func() (wrk.Posts, error) {
		return func() (wrk.Posts, error) {
			bodies, err := forms(inspectedTokens, format, func(i admin.Issued) string { return "token=" + i.AccessToken })
			return wrk.Posts{Authorization: basic, ContentType: formType, Bodies: bodies, Want: `"active":true`}, err
		}
	}
	clientTokens := func() (wrk.Posts, error) {
		return wrk.Posts{Authorization: basic, ContentType: formType, Bodies: []string{"grant_type=client_credentials"}, Want: hasToken}, nil
	}

	oauthURL := "http://" + t.service.Options.Listen + "/oauth2/"
	return []apiCall{
		{"Logins", t.loginURL(), 1, t.logins(ctx, "opaque", l.seconds)},
		{"client_credentials", oauthURL + "token", 1, clientTokens},
		{"Refreshes", oauthURL + "token", 1, refreshes("opaque")},
		{"Introspections", oauthURL + "introspect", 1.5, introspections("opaque")},
		{"Logins, ES256 JWT", t.loginURL(), 0, t.logins(ctx, "jwt", l.seconds)},
		{"Refreshes, ES256 JWT", oauthURL + "token", 0, refreshes("jwt")},
		{"Introspections, JWT", oauthURL + "introspect", 0, introspections("jwt")},
	}, nil
}
