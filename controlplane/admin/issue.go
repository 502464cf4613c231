package admin

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/labstack/echo/v4"

	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/store/record"
)

const (
	defaultAccessTTL = "15m"
	maxAccessTTL     = 10 * 365 * 24 * time.Hour
	maxClaimsSize    = 2 << 10
	// clientPrefix is kept for the subjects of machine clients.
	clientPrefix = "client:"
)

func (a *API) issue(c echo.Context) error {
	var request IssueRequest
	if err := decode(c, &request); err != nil {
		return err
	}
	claims, err := request.claims()
	if err != nil {
		return err
	}
	life, err := time.ParseDuration(cmp.Or(request.AccessTTL, defaultAccessTTL))
	if err != nil || life < time.Millisecond || life > maxAccessTTL {
		return httpapi.BadField("access_ttl", `must be a duration such as "15m" or "720h", from 1ms to ten years`)
	}
	if request.Format != "" && request.Format != "opaque" {
		return httpapi.BadField("format", `must be "opaque"`)
	}

	ctx, cancel := httpapi.Within(c, storeTimeout)
	defer cancel()
	issued, err := a.Sessions.Issue(ctx, claims, life)
	if err != nil {
		return httpapi.StoreDown(err)
	}
	return httpapi.WriteJSON(c, http.StatusCreated, Issued{
		SessionID:   issued.Session.String(),
		AccessToken: issued.String(),
		TokenType:   "Bearer",
		ExpiresIn:   int64(life / time.Second),
	})
}

// claim is a field's name and its texts.
type claim struct {
	field string
	texts []string
}

func (c claim) size() (n int) {
	for _, text := range c.texts {
		n += len(text) + 2
	}
	return n
}

func (r *IssueRequest) claims() (*record.Claims, error) {
	texts := []claim{
		{"subject", []string{r.Subject}}, {"username", []string{r.Username}}, {"client_id", []string{r.ClientID}},
		{"scope", []string{r.Scope}}, {"roles", r.Roles}, {"audience", r.Audience},
		{"device", []string{r.Device}}, {"name", []string{r.Name}}, {"plan", []string{r.Plan}},
	}
	for _, c := range texts {
		if slices.ContainsFunc(c.texts, hasControl) {
			return nil, httpapi.BadField(c.field, noControls)
		}
	}
	if err := r.validate(); err != nil {
		return nil, err
	}

	claims := &record.Claims{
		Subject: r.Subject, Username: r.Username, ClientId: r.ClientID,
		Scope: strings.Join(strings.Fields(r.Scope), " "), Roles: r.Roles, Audience: r.Audience,
		Device: r.Device, Name: r.Name, Plan: r.Plan,
	}
	if r.Extensions.Kind() == '{' {
		if err := r.Extensions.Compact(); err != nil {
			return nil, fmt.Errorf("compact extensions: %w", err)
		}
		claims.Extensions = r.Extensions
	}
	if size := claims.SizeVT(); size > maxClaimsSize {
		texts = append(texts, claim{"extensions", []string{string(claims.Extensions)}})
		largest := slices.MaxFunc(texts, func(a, b claim) int { return a.size() - b.size() }).field
		p := httpapi.NewProblem(http.StatusRequestEntityTooLarge,
			fmt.Sprintf("the claims take %d bytes, over the limit of %d; %q is the largest", size, maxClaimsSize, largest))
		p.Field = largest
		return nil, p
	}
	return claims, nil
}

func (r *IssueRequest) validate() error {
	if err := vetSubject(r.Subject); err != nil {
		return err
	}
	switch kind := r.Extensions.Kind(); {
	case strings.HasPrefix(r.Subject, clientPrefix):
		return httpapi.BadField("subject", `must not start with "`+clientPrefix+`", which is reserved`)
	case strings.ContainsFunc(r.Scope, outsideScope):
		return httpapi.BadField("scope", `must be words of printable ASCII without " or \, separated by spaces`)
	case slices.Contains(r.Roles, ""):
		return httpapi.BadField("roles", "must not hold an empty item")
	case slices.Contains(r.Audience, ""):
		return httpapi.BadField("audience", "must not hold an empty item")
	case len(r.Extensions) > 0 && kind != '{' && kind != 'n':
		return httpapi.BadField("extensions", "must be an object")
	}
	return nil
}

// vetSubject refuses what no session can have, such as a line with its CR still on.
func vetSubject(subject string) error {
	switch {
	case strings.TrimSpace(subject) == "":
		return httpapi.BadField("subject", "is required")
	case hasControl(subject):
		return httpapi.BadField("subject", noControls)
	}
	return nil
}

const noControls = "must not hold control characters"

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

// outsideScope follows RFC 6749, section 3.3.
func outsideScope(r rune) bool { return r > '~' || r == '"' || r == '\\' }
