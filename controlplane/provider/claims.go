package provider

import (
	"encoding/json/jsontext"
	"slices"
	"strings"
	"time"

	"github.com/tokengate/tokengate/controlplane/claim"
	"github.com/tokengate/tokengate/shared/reason"
)

// MaxClaimsSize bounds the bytes kept of one token, which every proxy caches.
const MaxClaimsSize = 6 << 10

// Claims is what is kept of an access token. No text in it holds a control character.
type Claims struct {
	Subject                                             string // never empty
	ClientID, Scope, Username, Plan, TokenID, SessionID string
	Roles, Audience                                     []string
	Extensions                                          []byte // a JSON object, or nil
	IssuedAt, NotBefore, Expires                        time.Time
	Key                                                 string // the signing key's thumbprint; empty if introspected
}

// readClaims reads a JWT's payload or an introspection answer, and checks the audience.
// inToken is the claims of the JWT that an answer is about, if any.
func (p *Provider) readClaims(o, inToken object) (*Claims, error) {
	paths := &p.config.Claims
	c := &Claims{
		Audience: readAudience(o, paths.Audience),
		Scope:    readScope(o.first(paths.Scope, "scope", "scp")),
		// Never merged: a group must not pass for a role where the provider has roles.
		Roles:      asNames(o.first(paths.Roles, "roles", "realm_access.roles", "cognito:groups", "groups", "permissions")),
		Username:   label(o.first(paths.Username, "preferred_username", "username", "user_name", "upn", "unique_name")),
		Plan:       label(o.first(paths.Plan, "plan")),
		Extensions: readExtensions(o, paths.Extensions),
	}
	if err := p.vetAudience(o, c.Audience); err != nil {
		return nil, err
	}
	if err := c.readIdentifiers(o, inToken, paths); err != nil {
		return nil, err
	}
	if err := c.readTimes(o); err != nil {
		return nil, err
	}
	if c.size() > MaxClaimsSize {
		return nil, invalid("the claims take more than 6 KB: send fewer groups or roles, or narrow claims.roles and claims.extensions")
	}
	return c, nil
}

// readIdentifiers refuses what it cannot read: a token could dodge its revocation otherwise.
func (c *Claims) readIdentifiers(o, inToken object, paths *ClaimPaths) (err error) {
	// Revocations name the token's and the session's id, and an answer need not repeat them.
	inEither := func(configured string, usual ...string) jsontext.Value {
		if value := o.first(configured, usual...); value != nil {
			return value
		}
		return inToken.first(configured, usual...)
	}
	for field, value := range map[*string]jsontext.Value{
		&c.Subject:   o.first(paths.Subject, "sub"),
		&c.ClientID:  o.first(paths.Client, "client_id", "azp", "cid", "appid"),
		&c.SessionID: inEither(paths.SessionID, "sid", "session_state", "origin_jti"),
		&c.TokenID:   inEither("", "jti", "uti"),
	} {
		if *field, err = identifier(value); err != nil {
			return err
		}
	}
	if c.Subject == "" && paths.Subject == "" {
		c.Subject = label(o.first("", "username", "user_name")) // RFC 7662 lets an answer name its user so
	}
	switch own := claim.ClientPrefix + c.ClientID; {
	case c.Subject == "" && (c.ClientID == "" || c.isForUser(o)):
		return invalid("the token has no subject: add sub at the provider, or set claims.subject")
	case c.Subject == "":
		c.Subject = own
	case strings.HasPrefix(c.Subject, claim.ClientPrefix) && c.Subject != own:
		return invalid(`the subject starts with "client:", which is reserved for the token's own client`)
	}
	return nil
}

// isForUser keeps a user's token that lacks the subject claim from passing for its client's.
func (c *Claims) isForUser(o object) bool {
	sub, _ := asName(o.get("sub"))
	return c.Username != "" || !slices.Contains([]string{"", c.ClientID, c.ClientID + "@clients"}, sub)
}

func identifier(value jsontext.Value) (string, error) {
	// HTTP drops the space around a header's value, which would make two names one.
	if name, ok := asName(value); ok && !claim.HasControl(name) && name == strings.Trim(name, " ") {
		return name, nil
	}
	return "", invalid("the subject, client, sid or jti is not plain text or a number")
}

// label reads a claim that a token can do without.
func label(value jsontext.Value) string {
	name, _ := identifier(value)
	return name
}

// readScope leaves out what RFC 6749 does not allow in a scope, such as a list's item
// with a space in it, which would pass for two scopes.
func readScope(value jsontext.Value) string {
	scopes := asNames(value)
	if text, ok := asString(value); ok {
		scopes = strings.Split(text, " ")
	}
	return strings.Join(slices.DeleteFunc(scopes, func(scope string) bool {
		return scope == "" || strings.Contains(scope, " ") || !claim.IsOAuthText(scope)
	}), " ")
}

func readAudience(o object, path string) []string {
	if path == "" && !o.has("aud") && o.text("token_use") == "access" {
		path = "client_id" // all that Cognito's access tokens say of whom they are for
	}
	return asNames(o.first(path, "aud"))
}

// IsAudienceOf reports whether a JWT's audience would pass. It verifies nothing.
func (p *Provider) IsAudienceOf(jwt *JWT) bool {
	return p.vetAudience(jwt.claims, readAudience(jwt.claims, p.config.Claims.Audience)) == nil
}

func (p *Provider) vetAudience(o object, audience []string) error {
	switch wanted := p.config.Audience; {
	case overlap(wanted, audience), len(wanted) == 0 && p.Introspects():
		return nil
	case slices.Contains(audience, "account"), o.text("typ") == "Bearer":
		return &Refusal{reason.Audience, "the token's aud has none of the issuer's audience: in Keycloak, add an audience mapper to the client that gets the token"}
	default:
		return &Refusal{reason.Audience, "the token's aud has none of the issuer's audience: the client must ask for a token for this API"}
	}
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(item string) bool { return slices.Contains(b, item) })
}

func (c *Claims) size() int {
	size := len(c.Extensions)
	for _, text := range slices.Concat(c.Roles, c.Audience, []string{c.Subject, c.ClientID, c.Scope, c.Username, c.Plan, c.TokenID, c.SessionID}) {
		size += len(text) + 2
	}
	return size
}
