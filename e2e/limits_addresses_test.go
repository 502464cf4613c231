package e2e

import (
	"fmt"
	"maps"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/envoy"
	"github.com/tokengate/tokengate/shared/wire"
)

// The ways to set Envoy up. A connection picks one with the port in its PROXY
// protocol header, which also lets it have any peer while it stays on loopback.
const (
	asGateway = iota + 1
	asGatewayTrustingOne
	asSidecar
	asSidecarTrustingOne
)

func withAddressSettings(bootstrap map[string]any) {
	listener := envoy.Listener(bootstrap)
	listener["listener_filters"] = []any{map[string]any{"name": "proxy_protocol", "typed_config": map[string]any{
		"@type":                                 "type.googleapis.com/envoy.extensions.filters.listener.proxy_protocol.v3.ProxyProtocol",
		"allow_requests_without_proxy_protocol": true,
	}}}
	for port, settings := range map[int]map[string]any{
		asGatewayTrustingOne: {"xff_num_trusted_hops": 1},
		asSidecar:            {"use_remote_address": false},
		asSidecarTrustingOne: {"use_remote_address": false, "xff_num_trusted_hops": 1},
	} {
		manager := maps.Clone(envoy.ConnectionManager(bootstrap))
		maps.Copy(manager, settings)
		listener["filter_chains"] = append(listener["filter_chains"].([]any), map[string]any{
			"filter_chain_match": map[string]any{"destination_port": port},
			"filters":            []any{map[string]any{"name": "http", "typed_config": manager}},
		})
	}
}

// addressCases give requests as "PEER" or "PEER for X-FORWARDED-FOR". Those in same
// share a count, and other has another. Addresses in 203.0.113.0/24 are forged.
var addressCases = []struct {
	name        string
	envoy, hops int
	same        []string
	other       string
}{
	{"a gateway counts its peer", asGateway, 0,
		[]string{"192.0.2.1", "192.0.2.1 for 203.0.113.1", "192.0.2.1 for junk", "192.0.2.1 for 203.0.113.2, 192.0.2.1"}, "192.0.2.2 for 192.0.2.1"},
	{"or its peer on loopback", asGateway, 0,
		[]string{"127.0.0.1", "127.0.0.1 for 203.0.113.1"}, "127.0.0.2"},
	{"or its peer's /64", asGateway, 0,
		[]string{"2001:db8::1", "2001:db8::ffff:2 for 203.0.113.1"}, "2001:db8:0:1::1"},
	{"a gateway behind one proxy", asGateway, 1,
		[]string{"10.0.0.1 for 192.0.2.1", "10.0.0.2 for 203.0.113.1,192.0.2.1", "10.0.0.1 for 192.0.2.1:5000", "127.0.0.1 for ::ffff:192.0.2.1", "192.0.2.1"},
		"10.0.0.1 for 192.0.2.1, 192.0.2.2"},
	{"a gateway behind two", asGateway, 2,
		[]string{"10.0.0.1 for 192.0.2.1, 10.0.1.1", "10.0.0.1 for 203.0.113.1, 192.0.2.1, 10.0.1.2", "192.0.2.1 for 203.0.113.1"},
		"10.0.0.1 for 192.0.2.2, 10.0.1.1"},
	{"a gateway that Envoy knows is behind one", asGatewayTrustingOne, 0,
		[]string{"10.0.0.1 for 192.0.2.1", "10.0.0.2 for 203.0.113.1, 192.0.2.1", "127.0.0.1 for 192.0.2.1", "192.0.2.1"}, "10.0.0.1 for 192.0.2.2"},
	{"and the limit knows it too", asGatewayTrustingOne, 1,
		[]string{"10.0.0.1 for 192.0.2.1", "10.0.0.2 for 203.0.113.1, 192.0.2.1", "192.0.2.1"}, "10.0.0.1 for 192.0.2.2"},
	{"a sidecar that trusts nobody", asSidecar, 0,
		[]string{"192.0.2.1 for 203.0.113.1", "192.0.2.1 for 203.0.113.2", "192.0.2.2 for 203.0.113.3, 203.0.113.4"}, "192.0.2.1"},
	{"a sidecar behind a gateway", asSidecar, 1,
		[]string{"10.0.0.1 for 192.0.2.1", "127.0.0.6 for 203.0.113.1, 192.0.2.1", "10.0.0.1 for 203.0.113.2, 192.0.2.1:5000", "192.0.2.1"},
		"10.0.0.1 for 192.0.2.1, 192.0.2.2"},
	{"a sidecar behind two", asSidecar, 2,
		[]string{"10.0.0.1 for 192.0.2.1, 10.0.1.1", "10.0.0.1 for 203.0.113.1, 192.0.2.1, 10.0.1.2"}, "10.0.0.1 for 192.0.2.2, 10.0.1.1"},
	{"a sidecar that Envoy knows is behind two", asSidecarTrustingOne, 0,
		[]string{"10.0.0.1 for 192.0.2.1, 10.0.1.1", "10.0.0.1 for 203.0.113.1, 192.0.2.1, 10.0.1.2"}, "10.0.0.1 for 192.0.2.2, 10.0.1.1"},
	{"and the limit knows of both too", asSidecarTrustingOne, 2,
		[]string{"10.0.0.1 for 192.0.2.1, 10.0.1.1", "10.0.0.1 for 203.0.113.1, 192.0.2.1, 10.0.1.2"}, "10.0.0.1 for 192.0.2.2, 10.0.1.1"},
}

// addressRoutes gives each case a limit of one request for each proxy and protocol.
func addressRoutes() string {
	var routes strings.Builder
	for i, c := range addressCases {
		for j := range 2 * len(envoys) {
			fmt.Fprintf(&routes, `{"exact": "/ip-%d-%d", "auth": "none",
				"limits": [{"name": "ip-%[1]d-%[2]d", "per": "ip", "trusted_hops": %d, "rate": "1/8760h"}]},`, i, j, c.hops)
		}
	}
	return routes.String()
}

func (f *limited) testAddresses(t *testing.T) {
	for i, c := range addressCases {
		for j, client := range f.wireClients() {
			expect := func(want, from string) {
				request := get(fmt.Sprintf("/ip-%d-%d", i, j))
				peer, forwarded, isForwarded := strings.Cut(from, " for ")
				if isForwarded {
					request = request.with("X-Forwarded-For: " + forwarded)
				}
				family, local := "TCP4", "127.0.0.1"
				if strings.Contains(peer, ":") {
					family, local = "TCP6", "::1"
				}
				fresh := wireClient{t: t, proxy: client.proxy, http2: client.http2}
				fresh.preamble = fmt.Sprintf("PROXY %s %s %s 50000 %d\r\n", family, peer, local, c.envoy)
				assert.Equal(t, want, fresh.send(request).verdict(), "%s, %v: %s", c.name, client, from)
			}
			expect(admitted, c.same[0])
			for _, from := range c.same[1:] {
				expect(limitedOut, from)
			}
			expect(admitted, c.other)
		}
	}
}

func (f *limited) testAddressFlood(t *testing.T) {
	// Redis keeps 100,000 addresses apart, and a worker remembers 16,384.
	const warm, flood, mostKeys = 40_000, 115_000, 103_000
	p, cache := f.proxies[0], redis.NewClient(&redis.Options{Addr: f.cache.Addr})
	defer cache.Close()
	calls, token, started := countCalls(t, wire.DrawPath, p), f.newcomer(), time.Now()

	// With no usable token, a request is counted and goes no further.
	var addresses, counted atomic.Uint32
	stop := load(t, p.lanes[:1], 200, func(l *lane) string {
		n := addresses.Add(1)
		address := netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)})
		verdict := l.send(forwardedFor(address.String(), l.requestFor("/flood", ""))).verdict()
		if strings.HasPrefix(verdict, "401") {
			counted.Add(1)
		}
		return verdict
	})
	defer stop()
	residentAfter := func(requests uint32) (kib int) {
		require.Eventually(t, func() bool {
			assert.Equal(t, admitted, p.lanes[0].visit("/roomy", token).verdict(), "other limits go on working")
			return counted.Load() >= requests
		}, 2*eventually, 10*poll)
		return int(memoryOf(t, p.Process).VmRSS >> 10)
	}
	before := residentAfter(warm)
	growth := residentAfter(flood) - before
	got, keys := stop(), cache.DBSize(t.Context()).Val()

	t.Logf("%v in %v: %d calls, %d keys, %d KiB more", got, time.Since(started), calls.Load(), keys, growth)
	assertOnly(t, got, "401 ", "503 overloaded")
	assert.Less(t, calls.Load(), int64(flood/4))
	assert.True(t, warm < keys && keys < mostKeys, "%d keys", keys)
	assert.Less(t, growth, 4<<10, "KiB")
}
