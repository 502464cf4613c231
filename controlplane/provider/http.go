package provider

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

const (
	maxRedirects   = 3
	maxHeaderBytes = 64 << 10
	// Node closes idle connections after 5 s, and a POST that meets the close is lost.
	idleTimeout = 4 * time.Second
)

// VetURL says what is wrong with a provider's URL, without quoting it.
func VetURL(text string, allowHTTP bool) error {
	parsed, err := url.Parse(text)
	switch {
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http":
		return errors.New("must be a URL such as https://id.example/path")
	case parsed.User != nil:
		return errors.New("must not hold a user name or password")
	case parsed.Scheme == "http" && !allowHTTP && !IsLoopback(parsed.Hostname()):
		return errors.New("must be https or on loopback, unless the issuer sets allow_http: true")
	}
	return nil
}

// IsLoopback reports whether a host is this machine, without looking it up.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// newTransport has room for every call that the rate can start within one timeout.
func newTransport(config *Config) *http.Transport {
	connections := max(int(float64(config.RatePerSecond)*(1+config.Timeout.Seconds())), 8)
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if config.CA != nil {
		secure.RootCAs = x509.NewCertPool()
		secure.RootCAs.AppendCertsFromPEM(config.CA)
	}
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: config.Timeout}).DialContext,
		TLSClientConfig:        secure,
		TLSHandshakeTimeout:    config.Timeout,
		ForceAttemptHTTP2:      true,
		MaxConnsPerHost:        connections,
		MaxIdleConnsPerHost:    connections,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
		// Calls that time out do not close an HTTP/2 connection whose peer has vanished.
		HTTP2: &http.HTTP2Config{SendPingTimeout: config.Timeout, PingTimeout: config.Timeout},
	}
}

// statusError is an answer other than 200.
type statusError int

func (s statusError) Error() string {
	return fmt.Sprintf("the provider answered with status %d", int(s))
}

// get fetches a public document.
func (p *Provider) get(ctx context.Context, address string) ([]byte, error) {
	request, err := p.newRequest(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	return p.send(request, maxDocumentSize)
}

func (p *Provider) newRequest(ctx context.Context, method, address string, body io.Reader) (*http.Request, error) {
	if err := VetURL(address, p.config.AllowHTTP); err != nil {
		return nil, fmt.Errorf("the URL %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "tokengate")
	return request, nil
}

// send returns the body of a 200. No error quotes a body, which may echo a token.
func (p *Provider) send(request *http.Request, limit int64) ([]byte, error) {
	client := http.Client{Transport: p.transport, CheckRedirect: p.vetRedirect}
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, whose query may hold a key
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, statusError(response.StatusCode)
	case err != nil:
		return nil, err
	case int64(len(body)) > limit:
		return nil, fmt.Errorf("the answer is over %d KB", limit>>10)
	}
	return body, nil
}

// vetRedirect lets only requests for public documents be sent on.
func (p *Provider) vetRedirect(next *http.Request, earlier []*http.Request) error {
	if earlier[0].Method != http.MethodGet || len(earlier) > maxRedirects {
		return http.ErrUseLastResponse
	}
	if err := VetURL(next.URL.String(), p.config.AllowHTTP); err != nil {
		return fmt.Errorf("the target of a redirect %w", err)
	}
	return nil
}
