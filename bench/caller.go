package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/clients"
)

// A caller does chores as a user would.
type caller struct {
	*tokengate
	provider *idp
	gateway  string // its URL
	secret   string // of the client "service"
	serial   int
}

// time leaves out the filling of blanks.
func (c *caller) time(ctx context.Context, chore chore) (_ latencies, err error) {
	texts := make([]string, chore.repeats)
	for i := range texts {
		if texts[i], err = c.fill(ctx, chore.text); err != nil {
			return nil, err
		}
	}
	return timeEach(chore.repeats, func(i int) error {
		answer, err := c.do(ctx, texts[i])
		if err == nil && !strings.Contains(answer, chore.want) {
			return fmt.Errorf("no %q in %.1000s", chore.want, answer)
		}
		return err
	})
}

// blanks make what a chore needs, anew for each use.
func (c *caller) blanks(ctx context.Context) map[string]func() (string, error) {
	from := func(text, pattern string) func() (string, error) {
		return func() (string, error) { return c.extract(ctx, text, pattern) }
	}
	login := func(field string) func() (string, error) {
		return from(`POST /v1/sessions {"subject":"N","client_id":"service","refresh_ttl":"1h"}`, `"`+field+`":"([^"]+)`)
	}
	return map[string]func() (string, error){
		"N":         func() (string, error) { c.serial++; return strconv.Itoa(c.serial), nil },
		"TOKEN":     login("access_token"),
		"REFRESH":   login("refresh_token"),
		"SESSION":   login("session_id"),
		"SUBJECT":   from(`POST /v1/inspections {"token":"TOKEN"}`, `"subject":"(\d+)`),
		"CLIENT":    func() (string, error) { return c.newClient(ctx) },
		"CHALLENGE": from(authorize, `login_challenge=([^&\s]+)`),
		"CODE":      from(acceptLogin, `code=([\w-]+)`),
		"KID":       from(addKey, `"kid":"(\w+)`),
		"OUTSIDE":   c.provider.newOpaque,
		"LOGOUT":    c.provider.newLogout,
		"EVENT":     c.provider.newEvent,
		"GATEWAY":   func() (string, error) { return c.gateway, nil },
	}
}

var capitals = regexp.MustCompile(`\b[A-Z]+\b`)

func (c *caller) fill(ctx context.Context, text string) (_ string, failed error) {
	blanks := c.blanks(ctx)
	text = capitals.ReplaceAllStringFunc(text, func(word string) string {
		if blanks[word] == nil {
			return word
		}
		value, err := blanks[word]()
		failed = errors.Join(failed, err)
		return value
	})
	return text, failed
}

// extract does a chore for the sake of a part of its answer.
func (c *caller) extract(ctx context.Context, text, pattern string) (string, error) {
	text, err := c.fill(ctx, text)
	if err != nil {
		return "", err
	}
	answer, err := c.do(ctx, text)
	if match := regexp.MustCompile(pattern).FindStringSubmatch(answer); match != nil {
		return match[1], err
	}
	return "", errors.Join(err, fmt.Errorf("no %s in %.1000s", pattern, answer))
}

// newClient returns the id of a client that has a session.
func (c *caller) newClient(ctx context.Context) (string, error) {
	login := newLogin()
	login.ClientID = "of-" + login.Subject
	_, err := c.admin.CreateClient(ctx, admin.ClientSettings{ClientID: login.ClientID, GrantTypes: []string{clients.ClientCredentials, clients.RefreshToken}})
	if err == nil {
		_, err = c.admin.Issue(ctx, login)
	}
	return login.ClientID, err
}

func (c *caller) do(ctx context.Context, text string) (answer string, err error) {
	words := strings.Fields(text)
	if words[0] == "tokengate" {
		return c.run(ctx, words[1:])
	}
	return c.call(ctx, words[0], words[1], strings.Join(words[2:], ""))
}

func (c *caller) run(ctx context.Context, args []string) (string, error) {
	command := exec.CommandContext(ctx, c.service.Options.Binary, args...)
	command.Env = []string{"TOKENGATE_URL=" + c.service.AdminURL(), "TOKENGATE_ADMIN_KEY=" + c.service.Options.Keys.Admin}
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return string(output), nil
}

// call returns the status, the Location and the body, each on a new line.
func (c *caller) call(ctx context.Context, method, path, body string) (string, error) {
	public := strings.Contains(path, "oauth")
	origin := c.service.AdminURL()
	if public {
		origin = "http://" + c.service.Options.Listen
	}
	request, err := http.NewRequestWithContext(ctx, method, origin+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	if request.Header.Set("Authorization", "Bearer "+c.service.Options.Keys.Admin); public {
		request.SetBasicAuth("service", c.secret)
		request.Header.Set("Content-Type", formType)
	}
	if path == "/oauth2/events" {
		request.Header.Set("Content-Type", "application/secevent+jwt")
	}
	response, err := client.Transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		return "", fmt.Errorf("%s: %s", response.Status, answer)
	}
	return response.Status + "\n" + response.Header.Get("Location") + "\n" + string(answer), err
}
