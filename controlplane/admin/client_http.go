package admin

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/tokengate/tokengate/controlplane/httpapi"
)

const maxAnswer = 64 << 20

// ErrUnreachable means that no answer came from an admin API. The call may have taken effect.
var ErrUnreachable = errors.New("no answer from tokengate's admin API")

// Client calls the admin API. It is safe for concurrent use. The service's
// refusals are returned as *httpapi.Problem.
type Client struct {
	url  string
	key  string
	http *http.Client
}

// NewClient returns a client of the admin listener at a URL.
func NewClient(address, key string) *Client { return NewTLSClient(address, key, nil) }

// NewTLSClient is NewClient for a listener whose authority is not the system's.
func NewTLSClient(address, key string, secure *tls.Config) *Client {
	return &Client{url: strings.TrimRight(address, "/"), key: key, http: &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSClientConfig: secure, MaxIdleConnsPerHost: 128, IdleConnTimeout: time.Minute,
		},
		// A redirect can turn a revoke into a GET, which would succeed.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       time.Minute,
	}}
}

// URL returns the address of the admin listener.
func (c *Client) URL() string { return c.url }

// call insists on one member of the answer, so that another server's 200 is no success.
func call[T any](ctx context.Context, c *Client, method, path string, request any, member string) (answer T, err error) {
	status, body, err := c.send(ctx, method, path, request)
	if err != nil {
		return answer, err
	}
	var members map[string]jsontext.Value
	if json.Unmarshal(body, &members) != nil || members[member] == nil {
		return answer, c.stranger(status)
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return answer, fmt.Errorf("read the answer: %w", err)
	}
	return answer, nil
}

// order is for a call whose answer is not wanted.
func (c *Client) order(ctx context.Context, method, path string, request any) error {
	status, _, err := c.send(ctx, method, path, request)
	if err == nil && status != http.StatusCreated && status != http.StatusNoContent {
		return c.stranger(status)
	}
	return err
}

func (c *Client) send(ctx context.Context, method, path string, request any) (status int, body []byte, err error) {
	if request != nil {
		if body, err = json.Marshal(request); err != nil {
			return 0, nil, fmt.Errorf("encode the request: %w", err)
		}
	}
	r, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	r.Header.Set("Authorization", "Bearer "+c.key)
	r.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(r)
	if err != nil {
		return 0, nil, c.unreachable(errors.Unwrap(err))
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer)); err != nil {
		return 0, nil, c.unreachable(err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.StatusCode, body, nil
	}
	problem := new(httpapi.Problem)
	if json.Unmarshal(body, problem) != nil || problem.Status != response.StatusCode {
		return 0, nil, c.stranger(response.StatusCode)
	}
	return 0, nil, problem
}

func (c *Client) stranger(status int) error {
	return c.unreachable(fmt.Errorf("something else answered %d %s; check the port, and http or https", status, http.StatusText(status)))
}

func (c *Client) unreachable(cause error) error {
	return fmt.Errorf("%w at %s: %w", ErrUnreachable, c.url, cause)
}
