package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tokengate/tokengate/controlplane/provider"
	"github.com/tokengate/tokengate/controlplane/settings"
	"github.com/tokengate/tokengate/shared/token"
)

var (
	sampleUntaken = kind{"token_no_issuer", Error, "Add its provider to issuers, with exactly its iss. An opaque token needs introspection, and the right token_prefix."}
	sampleRefused = kind{"token_refused", Error, "Do as that says, or try a fresh access token. docs/providers.md has the settings for each provider."}
)

// examineSample judges a token by its issuer's settings alone: revocations play no part.
func examineSample(ctx context.Context, config *settings.Settings, text string) Check {
	c := Check{Name: "token"}
	jwt, _ := provider.Peek(text)
	if !token.IsOutside(text) || jwt != nil && jwt.Issuer == config.PublicURL() {
		c.add(sampleUntaken.withFix("Give a provider's token here, and tokengate's to `tokengate inspect`."), "It is tokengate's own, or no token at all.")
		return c
	}
	p := takerOf(config.Issuers, text, jwt)
	switch {
	case p == nil && jwt != nil:
		c.add(sampleUntaken, "Its iss is %.200q, which no issuer has.", jwt.Issuer)
		return c
	case p == nil:
		c.add(sampleUntaken, "No issuer takes it, or several could: %s.", provider.ShapeHint(text))
		return c
	}
	defer p.Close()

	claims, err := judge(ctx, p, text, jwt)
	if err == nil {
		_, err = p.Timely(claims, time.Now())
	}
	if err != nil {
		c.add(sampleRefused, "The issuer %s does not admit it: %v.", p.Config().Name, err)
		return c
	}
	c.Summary = "the issuer " + p.Config().Name + " admits it, as " + claims.Subject
	return c
}

// takerOf picks one issuer, and none whose token it recognisably is not: a provider could use
// what it is sent.
func takerOf(issuers []provider.Config, text string, jwt *provider.JWT) (taker *provider.Provider) {
	const signed, meantFor = 1 << 20, 1 << 21 // beyond any prefix's length
	best := 0
	for i := range issuers {
		config, p, fit := &issuers[i], provider.New(issuers[i]), 0
		switch {
		case jwt != nil && slices.Contains(config.Issuers, jwt.Issuer):
			if fit = signed; p.IsAudienceOf(jwt) {
				fit = meantFor
			}
		case jwt != nil && jwt.Issuer != "" && len(config.Issuers) > 0:
		case p.Introspects() && strings.HasPrefix(text, config.TokenPrefix):
			fit = 1 + len(config.TokenPrefix)
		}
		if fit > best {
			best, taker = fit, p
		} else if fit == best && fit < signed {
			taker = nil // only a registration could tell whose it is
		}
	}
	return taker
}

func judge(ctx context.Context, p *provider.Provider, text string, jwt *provider.JWT) (*provider.Claims, error) {
	if p.Introspects() {
		return p.Introspect(ctx, text)
	}
	document, fetchErr := p.FetchKeys(ctx)
	keys, err := provider.ParseKeys(document)
	if fetchErr != nil || err != nil {
		return nil, errors.New("its keys cannot be had")
	}
	return p.Verify(jwt, keys)
}
