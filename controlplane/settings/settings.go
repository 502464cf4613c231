// Package settings reads the control service's configuration from flags, the
// environment and a YAML file, in that order of precedence.
package settings

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/tokengate/tokengate/controlplane/provider"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/shared/wire"
)

// The defaults that other commands share.
const (
	DefaultListen       = "127.0.0.1:8081"
	DefaultAdminListen  = "127.0.0.1:8082"
	DefaultFilterListen = "127.0.0.1:8083"
	DefaultLease        = 250 * time.Millisecond
)

const (
	minLease        = 10 * time.Millisecond
	maxLease        = wire.MaxLease
	minSecretLength = 32
)

// Settings is a valid configuration. docs/service.md explains each field.
type Settings struct {
	Listen, AdminListen, FilterListen string
	TLS, AdminTLS, FilterTLS          Certificate

	Issuer   string // empty for the default
	LoginURL string // empty if there is no login page

	Store store.Options
	// SeparateCache is zero if the cache shares the store's Redis.
	SeparateCache store.Options

	Lease time.Duration

	// Issuers are the outside identity providers. What the file leaves out is zero here:
	// provider.New fills in the defaults.
	Issuers []provider.Config

	// In each list the first is current, and all are accepted.
	Secrets, AdminKeys, SessionKeys, FilterKeys []string
	// SecretFiles are the files that secrets were read from.
	SecretFiles []string
}

// setting is one thing to configure. Its name is its flag and its key in the
// file, and gives its variable.
type setting struct {
	name     string
	fallback string // empty if it may be left out
	usage    string // empty for a secret, which is never a flag: process lists show those
	apply    func(value string) error
}

func (s *Settings) table() []setting {
	return slices.Concat([]setting{
		{"listen", DefaultListen, "address of the OAuth endpoints, which may face the public", address(&s.Listen)},
		{"admin-listen", DefaultAdminListen, "address of the admin API, health and metrics", address(&s.AdminListen)},
		{"filter-listen", DefaultFilterListen, "address for the filter's calls", address(&s.FilterListen)},
		{"issuer", "", "public URL of the OAuth endpoints (default that of --listen)", s.setIssuer},
		{"login-url", "", "page to which /oauth2/authorize sends browsers", s.setLoginURL},
		{"redis", "redis://127.0.0.1:6379", "where sessions live; rediss:// for TLS", redisURL(&s.Store.URL, "redis-password")},
		{"redis-acks", "", "how many Redis replicas must confirm each call (default 1, or 0 while a single Redis has none)", s.setAcks},
		{"cache-redis", "", "where rate limits live; it may evict (default the same Redis)", redisURL(&s.SeparateCache.URL, "cache-redis-password")},
		{"namespace", "auth:token:prod", "project:domain:env part of every Redis key", s.setNamespace},
		{"lease", DefaultLease.String(), "how long a proxy trusts its cache, and so how long a revoke waits", s.setLease},
		{name: "secret", apply: s.setSecrets},
		{name: "admin-key", apply: keys(&s.AdminKeys, true)},
		{name: "session-key", apply: keys(&s.SessionKeys, false)},
		{name: "filter-key", apply: keys(&s.FilterKeys, true)},
	}, s.tlsSettings(), redisSettings("redis", &s.Store), redisSettings("cache-redis", &s.SeparateCache))
}

func address(field *string) func(string) error {
	return func(value string) error {
		_, port, _ := net.SplitHostPort(value)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return errors.New("must be host:port, such as 127.0.0.1:8081")
		}
		*field = value
		return nil
	}
}

// issuerSyntax has no query or fragment (RFC 8414, section 2), and a path that needs no escaping.
var issuerSyntax = regexp.MustCompile(`^https?://[\w.:\[\]-]{1,255}(/[\w~-][\w.~-]{0,63}){0,8}/?$`)

func (s *Settings) setIssuer(value string) error {
	if issuer, err := url.Parse(value); err != nil || issuer.Hostname() == "" || !issuerSyntax.MatchString(value) {
		return errors.New("must be a URL with no query or fragment, such as https://auth.example")
	}
	s.Issuer = value
	return nil
}

func (s *Settings) setLoginURL(value string) error {
	if page, err := url.Parse(value); err != nil || page.Hostname() == "" || page.Scheme != "http" && page.Scheme != "https" {
		return errors.New("must be a URL such as https://auth.example/login")
	}
	s.LoginURL = value
	return nil
}

func (s *Settings) setNamespace(value string) (err error) {
	s.Store.Namespace, err = store.ParseNamespace(value)
	return err
}

func (s *Settings) setLease(value string) (err error) {
	if s.Lease, err = time.ParseDuration(value); err != nil || s.Lease < minLease || s.Lease > maxLease {
		return fmt.Errorf("must be a duration from %v to %v, such as 250ms", minLease, maxLease)
	}
	return nil
}

// PublicURL is --issuer, or else the URL of --listen.
func (s *Settings) PublicURL() string {
	switch {
	case s.Issuer != "":
		return s.Issuer
	case s.TLS.Given():
		return "https://" + s.Listen
	}
	return "http://" + s.Listen
}

func text(field *string) func(string) error {
	return func(value string) error {
		*field = value
		return nil
	}
}
