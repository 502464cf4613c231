package e2e

import (
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// fault handles a call that a replica would have got.
type fault func(w http.ResponseWriter, r *http.Request, replica http.Handler)

// relay stands between one proxy and the replicas, with an address for each.
type relay struct {
	addrs []string
	fault atomic.Pointer[fault]
}

func newRelay(t *testing.T, replicas ...string) *relay {
	t.Helper()
	r := new(relay)
	r.heal()
	for _, addr := range replicas {
		replica := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: addr})
		replica.ErrorLog = log.New(io.Discard, "", 0)
		replica.ErrorHandler = func(w http.ResponseWriter, r *http.Request, _ error) { cut(w, r, nil) }
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			(*r.fault.Load())(w, request, replica)
		}))
		t.Cleanup(server.Close)
		r.addrs = append(r.addrs, server.Listener.Addr().String())
	}
	return r
}

func (r *relay) inject(f fault) { r.fault.Store(&f) }

func (r *relay) heal() {
	r.inject(func(w http.ResponseWriter, r *http.Request, replica http.Handler) { replica.ServeHTTP(w, r) })
}

func (f *fleet) inject(fault fault) {
	for _, p := range f.proxies {
		p.relay.inject(fault)
	}
}

func (f *fleet) heal() {
	for _, p := range f.proxies {
		p.relay.heal()
	}
}

func cut(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// delaying has the replica answer at once, and delivers the answer after pause.
func delaying(pause func(*http.Request)) fault {
	return func(w http.ResponseWriter, r *http.Request, replica http.Handler) {
		answer := httptest.NewRecorder()
		replica.ServeHTTP(answer, r)
		pause(r)
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}
}

func slow(delay time.Duration) fault { return delaying(func(*http.Request) { time.Sleep(delay) }) }

// gate holds the answers to one kind of call.
type gate struct {
	held    atomic.Int64
	release func()
}

func (r *relay) hold(path string) *gate {
	open := make(chan struct{})
	g := &gate{release: sync.OnceFunc(func() { close(open) })}
	r.inject(delaying(func(r *http.Request) {
		if r.URL.Path == path {
			g.held.Add(1)
			select {
			case <-open:
			case <-r.Context().Done():
			}
		}
	}))
	return g
}

// countCalls counts one kind of call until the test ends. The filter's own counters lag.
func countCalls(t *testing.T, path string, proxies ...*proxy) *atomic.Int64 {
	t.Helper()
	calls := new(atomic.Int64)
	for _, p := range proxies {
		t.Cleanup(p.relay.heal)
		p.relay.inject(func(w http.ResponseWriter, r *http.Request, replica http.Handler) {
			if r.URL.Path == path {
				calls.Add(1)
			}
			replica.ServeHTTP(w, r)
		})
	}
	return calls
}
