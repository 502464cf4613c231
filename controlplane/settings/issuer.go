package settings

import (
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/tokengate/tokengate/controlplane/provider"
	"github.com/tokengate/tokengate/controlplane/secretfile"
	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

const (
	day              = 24 * time.Hour
	maxIssuerTimeout = 5 * time.Second // a filter waits only a little longer
	maxIssuerRate    = 1_000_000
)

// issuerEntry is one item of the list of issuers, as it is being read.
type issuerEntry struct {
	*nestedReader
	provider.Config
	line                      int
	lines, introspectionLines map[string]int
}

func (e *issuerEntry) fields() fields {
	return fields{
		"name":            one(e.setName),
		"issuer":          oneOrMore(&e.Issuers),
		"audience":        oneOrMore(&e.Audience),
		"jwks_url":        verbatim(&e.JWKSURL),
		"algorithms":      e.readAlgorithms,
		"leeway":          e.readLeeway,
		"max_token_ttl":   duration(&e.MaxTokenTTL, time.Second, 3660*day),
		"recheck":         duration(&e.Recheck, 100*time.Millisecond, day),
		"claims":          e.readClaims,
		"introspection":   e.readIntrospection,
		"registered_only": boolean(&e.RegisteredOnly),
		"token_prefix":    one(e.setTokenPrefix),
		"rate":            one(e.setRate),
		"timeout":         duration(&e.Timeout, 10*time.Millisecond, maxIssuerTimeout),
		"stale_for":       duration(&e.StaleFor, 0, day),
		"logout_audience": oneOrMore(&e.LogoutAudience),
		"events_audience": oneOrMore(&e.EventsAudience),
		"allow_http":      boolean(&e.AllowHTTP),
		"ca_file":         one(e.readCA),
	}
}

func (e *issuerEntry) readClaims(node *yaml.Node) error {
	paths := &e.Claims
	_, err := e.mapping(node, "claims", fields{
		"subject": verbatim(&paths.Subject), "client": verbatim(&paths.Client), "scope": verbatim(&paths.Scope),
		"roles": verbatim(&paths.Roles), "audience": verbatim(&paths.Audience), "username": verbatim(&paths.Username),
		"plan": verbatim(&paths.Plan), "sid": verbatim(&paths.SessionID), "extensions": oneOrMore(&paths.Extensions),
	})
	return err
}

func (e *issuerEntry) readIntrospection(node *yaml.Node) (err error) {
	e.introspectionLines, err = e.mapping(node, "introspection", fields{
		"url":                verbatim(&e.Introspection.URL),
		"client_id":          verbatim(&e.Introspection.ClientID),
		"client_secret_file": one(e.setSecretFile),
		"client_secret":      func(*yaml.Node) error { return errors.New("must be in a file, named by client_secret_file") },
		"auth":               one(e.setAuth),
		"require_token_type": boolean(&e.Introspection.RequireTokenType),
	})
	return err
}

var issuerName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

func (e *issuerEntry) setName(value string) error {
	switch {
	case strings.EqualFold(value, wire.LocalIssuer):
		return errors.New("is reserved for tokengate's own tokens")
	case !issuerName.MatchString(value):
		return errors.New("must be up to 64 ASCII letters, digits, dots, hyphens and underscores, and start with a letter or digit")
	}
	e.Name = value
	return nil
}

func (e *issuerEntry) readAlgorithms(node *yaml.Node) error {
	if err := oneOrMore(&e.Algorithms)(node); err != nil {
		return err
	}
	allowed := provider.Algorithms()
	if slices.ContainsFunc(e.Algorithms, func(name string) bool { return !slices.Contains(allowed, name) }) {
		return fmt.Errorf("must be among %s", strings.Join(allowed, ", "))
	}
	return nil
}

func (e *issuerEntry) readLeeway(node *yaml.Node) error {
	e.Leeway = new(time.Duration)
	return duration(e.Leeway, 0, time.Hour)(node)
}

func (e *issuerEntry) setTokenPrefix(value string) error {
	if !token.IsOutside(value) {
		return errors.New("must be printable ASCII with no spaces, and not a prefix of tokengate's own")
	}
	e.TokenPrefix = value
	return nil
}

// setRate takes a rate as the filter does, and rounds it down to whole calls a second.
func (e *issuerEntry) setRate(value string) error {
	countText, periodText, _ := strings.Cut(value, "/")
	periodText = strings.TrimSpace(periodText)
	if !strings.ContainsAny(periodText, "0123456789") {
		periodText = "1" + periodText
	}
	count, countErr := strconv.ParseUint(strings.TrimSpace(countText), 10, 32)
	if period, _ := time.ParseDuration(periodText); countErr == nil && period > 0 {
		e.RatePerSecond = int(time.Duration(count) * time.Second / period)
	}
	if e.RatePerSecond < 1 || e.RatePerSecond > maxIssuerRate {
		return errors.New("must be a rate such as 500/1s, of one to a million calls a second")
	}
	return nil
}

func (e *issuerEntry) readCA(path string) error {
	certificates, err := secretfile.Read(path)
	if err != nil {
		return fmt.Errorf("names a file that cannot be read: %w", err)
	}
	if e.CA = []byte(certificates); !x509.NewCertPool().AppendCertsFromPEM(e.CA) {
		return errors.New("names a file that holds no certificate in PEM")
	}
	return nil
}

func (e *issuerEntry) setSecretFile(path string) error {
	switch secret, err := secretfile.Read(path); {
	case err != nil:
		return fmt.Errorf("names a file that cannot be read: %w", err)
	case secret == "":
		return errors.New("names a file that holds no secret")
	}
	e.Introspection.ClientSecretFile = path
	return nil
}

func (e *issuerEntry) setAuth(value string) error {
	method := strings.TrimPrefix(strings.ToLower(value), "client_secret_") // as providers' metadata names them
	if method != "basic" && method != "post" {
		return errors.New("must be basic or post")
	}
	e.Introspection.SecretInBody = method == "post"
	return nil
}
