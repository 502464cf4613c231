package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/httpapi"
)

// surge is many calls of one kind, all at once.
type surge struct {
	url, key string // no key means a form
	body     []byte
	calls    int
	fit      int // the most that their room can hold
}

// arrived is a surge whose calls have begun.
type arrived struct {
	tally
	refused atomic.Int64 // as overloaded
}

// streamsPerConnection is under the service's limit.
const streamsPerConnection = 200

// arrive sends each call's body but for its last byte, which follows when held ends.
func (c surge) arrive(held context.Context, t *testing.T) *arrived {
	t.Helper()
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	target, err := url.Parse(c.url)
	require.NoError(t, err)

	a := new(arrived)
	for begun := 0; begun < c.calls; begun += streamsPerConnection {
		conn, err := transport.NewClientConn(t.Context(), "http", target.Host)
		require.NoError(t, err)
		t.Cleanup(func() { conn.Close() })
		for range min(streamsPerConnection, c.calls-begun) {
			request := c.request(held, t)
			a.Go(func() {
				outcome := outcomeOf(conn.RoundTrip(request))
				if a.add(outcome); outcome == overloaded {
					a.refused.Add(1)
				}
			})
		}
	}
	return a
}

func (c surge) request(held context.Context, t *testing.T) *http.Request {
	t.Helper()
	last := len(c.body) - 1
	tail, rest := io.Pipe()
	context.AfterFunc(held, func() {
		_, _ = rest.Write(c.body[last:]) // fails if the call has been refused
		rest.Close()
	})
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, c.url, struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(c.body[:last]), tail), tail})
	require.NoError(t, err)
	request.ContentLength = int64(len(c.body))
	if c.key == "" {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	} else {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	return request
}

const overloaded = "503 overloaded, retry after 1"

// outcomeOf is the status, and for a 503 its cause in either format of error.
func outcomeOf(response *http.Response, err error) string {
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusServiceUnavailable {
		return strconv.Itoa(response.StatusCode)
	}
	var refusal struct {
		Reason      string `json:"reason"`
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}
	if err := json.NewDecoder(response.Body).Decode(&refusal); err != nil {
		return err.Error()
	}
	if refusal.Error == "temporarily_unavailable" && refusal.Description == httpapi.ErrOverloaded.Detail {
		refusal.Reason = "overloaded"
	}
	return fmt.Sprintf("503 %s, retry after %s", cmp.Or(refusal.Reason, refusal.Error), response.Header.Get("Retry-After"))
}
