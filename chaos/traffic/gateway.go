package traffic

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
	"unique"

	"github.com/tidwall/gjson"

	"github.com/tokengate/tokengate/chaos/history"
)

// callTimeout outlasts every timeout of the filter and the service.
const callTimeout = 8 * time.Second

var identityHeaders = [...]string{"X-Auth-Subject", "X-Auth-Client", "X-Auth-Session", "X-Auth-Roles"}

const reachedHeader = "X-Reached"

// Upstream answers with the identity that it was given.
func Upstream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set(reachedHeader, "upstream")
	for _, name := range identityHeaders {
		w.Header()[name] = r.Header[name]
	}
}

// worker is one HTTP/2 connection to a proxy, which gives each to another of its workers.
type worker struct {
	name, url string
	transport *http.Transport
}

func newWorker(proxy Proxy, number int) *worker {
	transport := &http.Transport{Protocols: new(http.Protocols), DialContext: proxy.Dial, MaxConnsPerHost: 1, DisableCompression: true}
	transport.Protocols.SetUnencryptedHTTP2(true)
	return &worker{fmt.Sprintf("%s/%d", proxy.Name, number), proxy.URL, transport}
}

func (w *worker) present(ctx context.Context, bearer string) history.Use {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.url, nil)
	if err != nil {
		return history.Use{Reason: err.Error()}
	}
	request.Header.Set("Authorization", "Bearer "+bearer)
	response, err := w.transport.RoundTrip(request)
	if err != nil {
		return history.Use{Reason: intern(err.Error())}
	}
	defer response.Body.Close()

	use := history.Use{Status: response.StatusCode}
	if response.Header.Get(reachedHeader) != "" {
		seen := func(i int) string { return intern(response.Header.Get(identityHeaders[i])) }
		use.Seen = &history.Identity{Subject: seen(0), Client: seen(1), Session: seen(2), Roles: seen(3)}
		return use
	}
	body, _ := io.ReadAll(response.Body) // the status is the verdict
	if reason := gjson.GetBytes(body, "reason"); reason.Exists() {
		use.Reason = intern(reason.Str)
	} else {
		use.Reason = string(body) // Envoy's own
	}
	return use
}

// intern keeps a history of millions small.
func intern(text string) string { return unique.Make(text).Value() }

func (t *Traffic) use(tok *token, w *worker) history.Use {
	return t.recordUse(attempt{tok, w}, func() history.Use { return w.present(t.ctx, tok.text) })
}

// hammer presents a token to every worker at once, a few times, and reports whether all admitted it.
func (t *Traffic) hammer(tok *token) bool {
	const times = 3
	var all sync.WaitGroup
	refused := make(chan struct{}, times*len(t.workers))
	for _, w := range t.workers {
		all.Go(func() {
			for range times {
				use := t.use(tok, w)
				if !use.Admitted() {
					refused <- struct{}{}
				}
				if use.Failed() {
					return
				}
			}
		})
	}
	all.Wait()
	return len(refused) == 0
}
