package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tokengate/tokengate/controlplane/secretfile"
	"github.com/tokengate/tokengate/shared/reason"
)

const maxAnswerSize = 256 << 10

// Introspect asks the provider about a token (RFC 7662) and judges the answer as Verify
// judges a JWT. The times are for Timely. An error that is no Refusal is an outage.
func (p *Provider) Introspect(ctx context.Context, text string) (*Claims, error) {
	ctx, cancel := context.WithTimeout(ctx, p.config.Timeout)
	defer cancel()
	request, err := p.introspectionRequest(ctx, text)
	if err != nil {
		return nil, fmt.Errorf("introspect: %w", err)
	}
	body, err := p.send(request, maxAnswerSize)
	switch {
	case RejectsClient(err):
		return nil, fmt.Errorf("introspect: %w: check client_id, client_secret_file and auth", err)
	case err != nil:
		return nil, fmt.Errorf("introspect: %w", err)
	}
	return p.judgeAnswer(body, text)
}

// RejectsClient reports whether an error of Introspect is about tokengate's own credentials.
func RejectsClient(err error) bool {
	return errors.Is(err, statusError(http.StatusUnauthorized)) || errors.Is(err, statusError(http.StatusForbidden))
}

func (p *Provider) introspectionRequest(ctx context.Context, text string) (*http.Request, error) {
	endpoint := &p.config.Introspection
	secret, err := endpoint.secret()
	if err != nil {
		return nil, err
	}
	form := url.Values{"token": {text}, "token_type_hint": {"access_token"}}
	basic := secret != "" && !endpoint.SecretInBody
	if !basic && endpoint.ClientID != "" {
		form.Set("client_id", endpoint.ClientID)
	}
	if !basic && secret != "" {
		form.Set("client_secret", secret)
	}
	request, err := p.newRequest(ctx, http.MethodPost, endpoint.URL, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if basic { // RFC 6749, section 2.3.1
		request.SetBasicAuth(url.QueryEscape(endpoint.ClientID), url.QueryEscape(secret))
	}
	return request, nil
}

func (i *Introspection) secret() (string, error) {
	if i.ClientSecretFile == "" {
		return "", nil
	}
	secret, err := secretfile.Read(i.ClientSecretFile)
	switch {
	case err != nil:
		return "", fmt.Errorf("read client_secret_file: %w", err)
	case secret == "":
		return "", errors.New("client_secret_file is empty")
	}
	return secret, nil
}

func (p *Provider) judgeAnswer(body []byte, text string) (*Claims, error) {
	answer, _ := parseObject(body)
	jwt, isJWT := Peek(text)
	switch answer["active"].Kind() {
	case 't':
	case 'f':
		return nil, &Refusal{reason.Unknown, p.inactiveHint(jwt)}
	default:
		return nil, errors.New(`introspect: the answer is not a JSON object with one boolean "active"`)
	}
	if len(p.config.Issuers) > 0 && answer.has("iss") && !slices.Contains(p.config.Issuers, answer.text("iss")) {
		return nil, wrongIssuer()
	}
	if err := p.vetAnswerKind(answer, jwt); err != nil {
		return nil, err
	}
	if answer.text("jti") == text { // some providers' opaque tokens are their own ids, which are stored
		delete(answer, "jti")
	}
	if isJWT {
		return p.readClaims(answer, jwt.claims)
	}
	return p.readClaims(answer, nil)
}

// inactiveHint names the two mistakes that make Keycloak call a live token inactive.
func (p *Provider) inactiveHint(jwt *JWT) string {
	const inactive = "the provider says that the token is not active"
	switch endpoint := &p.config.Introspection; {
	case jwt == nil || jwt.claims.text("typ") != "Bearer":
		return inactive
	case !slices.Contains(asNames(jwt.claims.get("aud")), endpoint.ClientID):
		return inactive + "; Keycloak says so unless the introspecting client is in aud: add an audience mapper"
	case !strings.HasPrefix(endpoint.URL, jwt.Issuer):
		return inactive + "; Keycloak also says so when asked under another host than the token's iss, unless its hostname option is set"
	default:
		return inactive
	}
}
