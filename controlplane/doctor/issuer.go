package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/tokengate/tokengate/controlplane/provider"
)

const reachProvider = " The service must be able to reach it; a private authority needs ca_file."

var (
	issuerDiscovery   = kind{"issuer_discovery", Error, "Set issuer to the iss of its tokens, or give jwks_url." + reachProvider}
	issuerMismatch    = kind{"issuer_mismatch", Error, "Set issuer to exactly the iss of its tokens. Keycloak takes its name from each request unless its hostname option is set."}
	issuerKeys        = kind{"issuer_keys", Error, "Check jwks_url and algorithms." + reachProvider}
	issuerCredentials = kind{"issuer_credentials", Error, "Check introspection's client_id and client_secret_file, and try `auth: post`."}
	issuerEndpoint    = kind{"issuer_introspection", Error, "Set introspection.url to the provider's RFC 7662 endpoint." + reachProvider}
	issuerAudience    = kind{"issuer_audience", Warning, "Give each login client an audience mapper that adds your API's name, and set audience to that."}
)

func examineIssuer(ctx context.Context, config *provider.Config) Check {
	c := Check{Name: "issuer " + config.Name}
	p := provider.New(*config)
	defer p.Close()

	var seen []string
	named := examineName(ctx, &c, p)
	if p.HasKeys() {
		switch _, err := p.FetchKeys(ctx); {
		case err == nil:
			seen = append(seen, "its keys are usable")
		case !errors.Is(err, provider.ErrDiscovery):
			c.add(issuerKeys, "Its keys cannot be had: %v.", err)
		case named:
			c.add(issuerDiscovery, "Its keys cannot be found: %v.", err)
		}
	}
	if p.Introspects() && examineIntrospection(ctx, &c, p) {
		seen = append(seen, "introspection answers")
	}
	if isKeycloak := strings.Contains(strings.Join(config.Issuers, "")+config.Introspection.URL, "/realms/"); isKeycloak {
		seen = append(seen, "Keycloak's login clients need an audience mapper, which --token checks")
		if slices.Contains(config.Audience, "account") {
			c.add(issuerAudience, `Keycloak gives the audience "account" to the tokens of all the realm's clients, so each would be admitted.`)
		}
	}
	c.Summary = strings.Join(seen, "; ")
	return c
}

// examineName asks the provider its name, at the host where the service calls it. It reports
// false if that is the wrong one. A provider need have no metadata there.
func examineName(ctx context.Context, c *Check, p *provider.Provider) bool {
	config := p.Config()
	if len(config.Issuers) == 0 {
		return true
	}
	public, publicErr := url.Parse(config.Issuers[0])
	called, calledErr := url.Parse(cmp.Or(config.Introspection.URL, config.JWKSURL, config.Issuers[0]))
	if publicErr != nil || calledErr != nil {
		return true
	}
	base := called.Scheme + "://" + called.Host + public.EscapedPath()
	name, err := p.NameAt(ctx, base)
	if err != nil || slices.Contains(config.Issuers, name) {
		return true
	}
	mismatch := issuerMismatch
	if called.Host != public.Host && !p.Introspects() { // its keys are the same under any name
		mismatch.severity = Warning
	}
	c.add(mismatch, "At %s it calls itself %.200q, but issuer is %q.", base, name, config.Issuers[0])
	return false
}

// examineIntrospection asks about a made-up token.
func examineIntrospection(ctx context.Context, c *Check, p *provider.Provider) bool {
	_, err := p.Introspect(ctx, p.Config().TokenPrefix+rand.Text())
	switch _, refused := errors.AsType[*provider.Refusal](err); {
	case refused:
		return true
	case err == nil:
		c.add(issuerEndpoint, "It calls a made-up token active, so anything would be admitted.")
	case provider.RejectsClient(err):
		c.add(issuerCredentials, "It does not let the client %q introspect.", p.Config().Introspection.ClientID)
	default:
		c.add(issuerEndpoint, "It gives no usable answer: %v.", err)
	}
	return false
}
