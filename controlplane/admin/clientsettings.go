package admin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tokengate/tokengate/controlplane/clients"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/controlplane/store/record"
)

// ClientSettings is the body of POST /v1/clients.
type ClientSettings struct {
	ClientID     string   `json:"client_id"`
	Name         string   `json:"name,omitempty"`
	Scope        string   `json:"scope"`
	GrantTypes   []string `json:"grant_types"`
	RedirectURIs []string `json:"redirect_uris,omitempty"`
	Public       bool     `json:"public"`
	Introspect   bool     `json:"introspect"`
	Audience     []string `json:"audience,omitempty"`
	Terms
}

const (
	defaultRefreshTTL = "720h"
	maxRedirectURIs   = 32
	maxRedirectSize   = 1024
)

func (s *ClientSettings) read() (*record.Client, error) {
	if slices.Contains(s.GrantTypes, clients.RefreshToken) {
		s.RefreshTTL = cmp.Or(s.RefreshTTL, defaultRefreshTTL)
	}
	// Its own tokens' claims must be storable.
	claims, err := (&Claims{ClientID: s.ClientID, Scope: s.Scope, Audience: s.Audience, Name: s.Name}).readAny()
	if err := cmp.Or(s.vetID(), err, s.vetGrants(), s.vetRedirects()); err != nil {
		return nil, err
	}
	terms, err := s.readFor(s.GrantTypes)
	return &record.Client{
		Id: s.ClientID, Name: s.Name, Scope: claims.Scope, GrantTypes: s.GrantTypes, RedirectUris: s.RedirectURIs,
		Public: s.Public, Introspect: s.Introspect, Audience: s.Audience, Terms: terms,
	}, err
}

func (s *ClientSettings) vetID() error {
	switch id := s.ClientID; {
	case strings.TrimSpace(id) == "":
		return httpapi.BadField("client_id", "is required")
	case strings.TrimSpace(id) != id || clients.IsTooLong(id) || strings.Trim(id, ".") == "":
		return httpapi.BadField("client_id", fmt.Sprintf("must be at most %d characters, not only dots, with no space at either end", clients.MaxIDLength))
	case id == sessions.NoClient:
		return reservedClientID()
	}
	return nil
}

func reservedClientID() error {
	return httpapi.BadField("client_id", `must not be "`+sessions.NoClient+`", which stands for no client`)
}

func (s *ClientSettings) vetGrants() error {
	switch {
	case slices.ContainsFunc(s.GrantTypes, func(grant string) bool { return !slices.Contains(clients.GrantTypes, grant) }):
		return httpapi.BadField("grant_types", `may hold only "`+strings.Join(clients.GrantTypes, `", "`)+`"`)
	case len(s.GrantTypes) == 0 && !s.Introspect:
		return httpapi.BadField("grant_types", `is required, unless the client only has "introspect"`)
	case s.Public && (s.Introspect || slices.Contains(s.GrantTypes, clients.ClientCredentials)):
		return httpapi.BadField("public", `clients have no secret, so cannot use "client_credentials" or "introspect"`)
	}
	return nil
}

func (s *ClientSettings) vetRedirects() error {
	if len(s.RedirectURIs) == 0 && slices.Contains(s.GrantTypes, clients.AuthorizationCode) {
		return httpapi.BadField("redirect_uris", `is required for "authorization_code"`)
	}
	for _, uri := range s.RedirectURIs {
		if len(s.RedirectURIs) > maxRedirectURIs || len(uri) > maxRedirectSize {
			return httpapi.BadField("redirect_uris", fmt.Sprintf("may hold %d URIs, of %d bytes each", maxRedirectURIs, maxRedirectSize))
		}
		if err := clients.VetRedirectURI(uri); err != nil {
			return httpapi.BadField("redirect_uris", err.Error())
		}
	}
	return nil
}
