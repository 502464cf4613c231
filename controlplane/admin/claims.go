package admin

import (
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tokengate/tokengate/controlplane/claim"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/controlplane/store/record"
)

// Claims is what a login says about a session.
type Claims struct {
	Subject    string         `json:"subject"`
	Username   string         `json:"username,omitempty"`
	ClientID   string         `json:"client_id,omitempty"`
	Scope      string         `json:"scope,omitempty"`
	Roles      []string       `json:"roles,omitempty"`
	Audience   []string       `json:"audience,omitempty"`
	Device     string         `json:"device,omitempty"`
	Name       string         `json:"name,omitempty"`
	Plan       string         `json:"plan,omitempty"`
	Extensions jsontext.Value `json:"extensions,omitzero"`
}

func showClaims(c *record.Claims) Claims {
	return Claims{c.Subject, c.Username, c.ClientId, c.Scope, c.Roles, c.Audience, c.Device, c.Name, c.Plan, c.Extensions}
}

// read returns a user's claims as they are stored.
func (c *Claims) read() (*record.Claims, error) {
	if err := vetSubject(c.Subject); err != nil {
		return nil, err
	}
	if strings.HasPrefix(c.Subject, claim.ClientPrefix) {
		return nil, httpapi.BadField("subject", `must not start with "`+claim.ClientPrefix+`", which is reserved`)
	}
	return c.readAny()
}

// readAny is read for claims that may lack a subject.
func (c *Claims) readAny() (*record.Claims, error) {
	if err := c.vet(); err != nil {
		return nil, err
	}
	claims := &record.Claims{
		Subject: c.Subject, Username: c.Username, ClientId: c.ClientID,
		Scope: strings.Join(strings.Fields(c.Scope), " "), Roles: c.Roles, Audience: c.Audience,
		Device: c.Device, Name: c.Name, Plan: c.Plan,
	}
	if c.Extensions.Kind() == '{' {
		if err := c.Extensions.Compact(); err != nil {
			return nil, fmt.Errorf("compact extensions: %w", err)
		}
		claims.Extensions = c.Extensions
	}
	if size := sessions.ClaimsSize(claims); size > sessions.MaxClaimsSize {
		texts := append(c.texts(), claimTexts{"extensions", []string{string(claims.Extensions)}})
		largest := slices.MaxFunc(texts, func(a, b claimTexts) int { return a.size() - b.size() }).field
		p := httpapi.NewProblem(http.StatusRequestEntityTooLarge,
			fmt.Sprintf("the claims take %d bytes, over the limit of %d; %q is the largest", size, sessions.MaxClaimsSize, largest))
		p.Field = largest
		return nil, p
	}
	return claims, nil
}

// claimTexts is a field's name and its texts.
type claimTexts struct {
	field string
	texts []string
}

func (c claimTexts) size() (n int) {
	for _, text := range c.texts {
		n += len(text) + 2
	}
	return n
}

func (c *Claims) texts() []claimTexts {
	return []claimTexts{
		{"subject", []string{c.Subject}}, {"username", []string{c.Username}}, {"client_id", []string{c.ClientID}},
		{"scope", []string{c.Scope}}, {"roles", c.Roles}, {"audience", c.Audience},
		{"device", []string{c.Device}}, {"name", []string{c.Name}}, {"plan", []string{c.Plan}},
	}
}

func (c *Claims) vet() error {
	for _, given := range c.texts() {
		if slices.ContainsFunc(given.texts, claim.HasControl) {
			return httpapi.BadField(given.field, noControls)
		}
	}
	switch kind := c.Extensions.Kind(); {
	case !claim.IsOAuthText(c.Scope):
		return httpapi.BadField("scope", `must be words of printable ASCII without " or \, separated by spaces`)
	case slices.Contains(c.Roles, ""):
		return httpapi.BadField("roles", "must not hold an empty item")
	case slices.Contains(c.Audience, ""):
		return httpapi.BadField("audience", "must not hold an empty item")
	case len(c.Extensions) > 0 && kind != '{' && kind != 'n':
		return httpapi.BadField("extensions", "must be an object")
	}
	return nil
}

// vetSubject refuses what no session can have, such as a line with its CR still on.
func vetSubject(subject string) error {
	switch {
	case strings.TrimSpace(subject) == "":
		return httpapi.BadField("subject", "is required")
	case claim.HasControl(subject):
		return httpapi.BadField("subject", noControls)
	}
	return nil
}

const noControls = "must not hold control characters"
