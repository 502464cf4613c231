package provider

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	maxDocumentSize = 1 << 20
	discoveryLife   = 10 * time.Minute
)

// ErrDiscovery is in the errors of FetchKeys that come before it knows where the keys are.
var ErrDiscovery = errors.New("discovery")

// discovery is where the keys were said to be.
type discovery struct {
	jwksURL string
	at      time.Time
}

// FetchKeys returns a JWKS of the provider's usable signing keys, for ParseKeys. Equal
// sets give equal bytes. The timeout covers discovery too.
func (p *Provider) FetchKeys(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, p.config.Timeout)
	defer cancel()
	address, err := p.jwksURL(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDiscovery, err)
	}
	var keys *Keys
	document, err := p.get(ctx, address)
	if err == nil {
		keys, err = parseKeys(document, p.config.Algorithms)
	}
	if err != nil {
		if ctx.Err() == nil { // the keys may have moved
			p.discovered.Store(nil)
		}
		return nil, fmt.Errorf("fetch the JWKS: %w", err)
	}
	return keys.document()
}

func (p *Provider) jwksURL(ctx context.Context) (string, error) {
	if p.config.JWKSURL != "" {
		return p.config.JWKSURL, nil
	}
	if known := p.discovered.Load(); known != nil && time.Since(known.at) < discoveryLife {
		return known.jwksURL, nil
	}
	if len(p.config.Issuers) == 0 {
		return "", errors.New("the issuer setting is missing")
	}
	metadata, err := p.fetchMetadata(ctx, p.config.Issuers[0])
	if err != nil {
		return "", err
	}
	if issuer := metadata.text("issuer"); !slices.Contains(p.config.Issuers, issuer) {
		return "", fmt.Errorf("the provider calls itself %.200q, but the issuer setting is %q: "+
			"set issuer to the iss of its tokens, and jwks_url if it is reached under another name", issuer, p.config.Issuers[0])
	}
	address := metadata.text("jwks_uri")
	if err := VetURL(address, p.config.AllowHTTP); err != nil {
		return "", fmt.Errorf("jwks_uri %w", err)
	}
	p.discovered.Store(&discovery{address, time.Now()})
	return address, nil
}

// NameAt returns the issuer in the metadata that a provider serves under a base URL.
func (p *Provider) NameAt(ctx context.Context, base string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, p.config.Timeout)
	defer cancel()
	metadata, err := p.fetchMetadata(ctx, base)
	return metadata.text("issuer"), err
}

// fetchMetadata tries OpenID Connect Discovery, then RFC 8414. The error is the first's.
func (p *Provider) fetchMetadata(ctx context.Context, base string) (object, error) {
	base = strings.TrimSuffix(base, "/")
	issuer, err := url.Parse(base)
	if err != nil {
		return nil, errors.New("the issuer is not a URL, so jwks_url is needed")
	}
	metadata, err := p.getMetadata(ctx, base+"/.well-known/openid-configuration")
	if err == nil {
		return metadata, nil
	}
	oauth := issuer.Scheme + "://" + issuer.Host + "/.well-known/oauth-authorization-server" + issuer.EscapedPath()
	if metadata, oauthErr := p.getMetadata(ctx, oauth); oauthErr == nil {
		return metadata, nil
	}
	return nil, err
}

func (p *Provider) getMetadata(ctx context.Context, address string) (object, error) {
	document, err := p.get(ctx, address)
	if err != nil {
		return nil, err
	}
	if metadata, _ := parseObject(document); metadata.has("issuer") {
		return metadata, nil
	}
	return nil, errors.New("the answer is not a provider's metadata")
}
