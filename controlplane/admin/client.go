package admin

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tokengate/tokengate/controlplane/httpapi"
)

// Client calls the admin API. It is safe for concurrent use. The service's
// refusals are returned as *httpapi.Problem.
type Client struct {
	url  string
	key  string
	http *http.Client
}

// NewClient returns a client of the admin listener at url.
func NewClient(url, key string) *Client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute}
	return &Client{url: strings.TrimRight(url, "/"), key: key, http: &http.Client{Transport: transport, Timeout: 30 * time.Second}}
}

// Issue starts a session.
func (c *Client) Issue(ctx context.Context, request IssueRequest) (issued Issued, err error) {
	err = c.post(ctx, sessionsPath, request, &issued)
	return issued, err
}

// Revoke ends sessions.
func (c *Client) Revoke(ctx context.Context, request RevokeRequest) (revocation Revocation, err error) {
	err = c.post(ctx, revocationsPath, request, &revocation)
	return revocation, err
}

func (c *Client) post(ctx context.Context, path string, request, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return fmt.Errorf("encode the request: %w", err)
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.Header.Set("Authorization", "Bearer "+c.key)
	r.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(r)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	if response.StatusCode >= http.StatusMultipleChoices {
		problem := httpapi.NewProblem(response.StatusCode, c.url+path+" answered "+response.Status)
		_ = json.UnmarshalRead(response.Body, problem) // a proxy's own error page leaves the text above
		return problem
	}
	if err := json.UnmarshalRead(response.Body, answer); err != nil {
		return fmt.Errorf("%s is not tokengate's admin API: %w", c.url, err)
	}
	return nil
}
