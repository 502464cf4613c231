package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/shared/wire"
)

// crowd is well past the 300 or so nested replies that overflow the VM's stack.
const crowd = 900

// settleAtOnce pauses a crowd behind one check on one worker, and then answers it.
// The first leavers of them hang up while they wait.
func (f *fleet) settleAtOnce(p *proxy, token string, leavers int) map[string]int {
	defer p.relay.heal()
	checks, l := p.relay.hold(wire.CheckPath), p.lanes[0]
	leaving, leave := context.WithCancel(f.t.Context())
	misses := p.count(f.t, "misses")

	var all tally
	for i := range crowd {
		all.Go(func() {
			request := l.request(nil, "Bearer "+token)
			if i < leavers {
				l.send(request.WithContext(leaving))
			} else {
				all.add(l.send(request).String())
			}
		})
	}
	require.Eventually(f.t, func() bool { return p.count(f.t, "misses") >= misses+crowd }, eventually, poll)
	leave()
	checks.release()
	return all.result()
}

func TestACrowdOfPausedRequestsIsSettledWithoutACrash(t *testing.T) {
	f := newFleet(t, fleetOptions{filter: `,"bloom":false`})
	for _, p := range f.proxies {
		assert.Equal(t, map[string]int{"401 unknown": crowd}, f.settleAtOnce(p, forge(), 0))
		assert.Equal(t, map[string]int{"200 alice": crowd}, f.settleAtOnce(p, f.login("alice"), 0))
		assert.Equal(t, map[string]int{"401 unknown": crowd - 300}, f.settleAtOnce(p, forge(), 300))
		assert.Equal(t, map[string]int{"200 alice": crowd - 300}, f.settleAtOnce(p, f.login("alice"), 300))
	}
}

// Resumes nest too when Envoy answers them at once.
func TestACrowdIsResumedTowardsNoHealthyUpstream(t *testing.T) {
	f := newFleet(t, fleetOptions{edit: func(bootstrap map[string]any) {
		envoy.UpstreamCluster(bootstrap)["load_assignment"] = map[string]any{"cluster_name": "upstream"}
	}})
	for _, p := range f.proxies {
		assert.Equal(t, map[string]int{"503 no healthy upstream": crowd}, f.settleAtOnce(p, f.login("alice"), 0))
	}
}

// Istio runs two plugins with the same module in one VM. Resuming a crowd from the
// first then creates the second's streams nested inside each other.
func TestTwoFiltersShareAVM(t *testing.T) {
	f := newFleet(t, fleetOptions{edit: func(bootstrap map[string]any) {
		manager := envoy.ConnectionManager(bootstrap)
		filters := manager["http_filters"].([]any)
		var second any
		text, _ := json.Marshal(filters[0])
		require.NoError(t, json.Unmarshal(bytes.Replace(text, []byte(`{\"cluster`), []byte(`{\"bloom\":false,\"cluster`), 1), &second))
		manager["http_filters"] = slices.Insert(filters, 1, second)
	}})
	for _, p := range f.proxies {
		assert.Equal(t, map[string]int{"200 alice": crowd}, f.settleAtOnce(p, f.login("alice"), 0))
		assert.Eventually(t, func() bool { return p.count(t, "restarts") == 2 }, eventually, poll, "each filter syncs for itself")
	}
}

func TestABodyWaitsBehindItsHeadersWhenEnvoyLetsBodiesThrough(t *testing.T) {
	f := newFleet(t, fleetOptions{edit: func(bootstrap map[string]any) {
		envoy.Plugin(bootstrap)["allow_on_headers_stop_iteration"] = true
	}})
	for _, l := range f.bothProtocols() {
		for token, want := range map[string]string{forge(): "401 unknown", f.login("alice"): "200 alice"} {
			assert.Equal(t, want, l.send(l.request(strings.NewReader("body"), "Bearer "+token)).String())
		}
	}
	assert.EqualValues(t, 6, f.upstreamCalls.Load())
}

func TestARequestThatEnvoyHasAnsweredIsLeftAlone(t *testing.T) {
	f := newFleet(t, fleetOptions{edit: func(bootstrap map[string]any) {
		envoy.ConnectionManager(bootstrap)["stream_idle_timeout"] = "0.4s"
	}})
	token := f.login("alice")
	for _, p := range f.proxies {
		checks := p.relay.hold(wire.CheckPath)
		assertOnly(t, outcomes(p.lanes, token), "408 stream timeout", "504 stream timeout")
		checks.release()
	}
	time.Sleep(100 * time.Millisecond)
	assert.Zero(t, f.upstreamCalls.Load())
	f.expect("200 alice", token)
}
