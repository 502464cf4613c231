package controlplane_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/wire"
)

func TestAFloodStaysUnderTheRateAndLeavesKnownTokensTheirs(t *testing.T) {
	t.Parallel()
	idp := providertest.New(t)
	config := withRecheck(idp.IntrospectedConfig("corp"), 500*time.Millisecond)
	config.RatePerSecond = 40
	started := time.Now()
	f := startFleet(t, config)
	known := many(5, func(int) string { return idp.Opaque(nil) })
	f.expect(t, "live", known...)

	overloaded := 0
	for round := 0; time.Since(started) < 2*time.Second || round < 5; round++ {
		flood := &wire.CheckRequest{Issuers: f.listed, Tokens: forgeries(wire.MaxBatch, strconv.Itoa(round))}
		overloaded += tally(f.replicas[round%2].results(t, wire.CheckPath, flood))["overloaded"]
		f.expect(t, "live", known...)
	}
	assert.Greater(t, overloaded, wire.MaxBatch)
	calls, keys := idp.Count(providertest.Introspection), len(f.keysOf(t, "lookup:*"))
	most := 40 + int(40*time.Since(started).Seconds())
	assert.LessOrEqual(t, calls, most)
	assert.LessOrEqual(t, keys, most)
	assert.Greater(t, len(idp.CallsAbout(known[0])), 2)
}

func TestAModestBurstWaitsItsTurn(t *testing.T) {
	t.Parallel()
	idp := providertest.New(t)
	config := idp.IntrospectedConfig("corp")
	config.RatePerSecond = 50
	f := startFleet(t, config)
	assert.Equal(t, map[string]int{"live": 70}, tally(f.checkAll(t, many(70, func(int) string { return idp.Opaque(nil) })...)))
}

func TestAFailureIsNeverCached(t *testing.T) {
	t.Parallel()
	idp := providertest.New(t)
	f := startFleet(t, idp.IntrospectedConfig("corp"))
	for _, mode := range []providertest.Mode{providertest.Down, providertest.Nonsense} {
		text := idp.Opaque(nil)
		idp.SetMode(mode)
		assert.Equal(t, "issuer_down", said(f.check(t, text)))
		assert.Len(t, idp.CallsAbout(text), 1)
		idp.SetMode(providertest.Healthy)
		f.expect(t, "live", text)
	}
}

func TestTheBreakerSparesAFailingProviderAndCloses(t *testing.T) {
	t.Parallel()
	idp := providertest.New(t)
	f := startFleet(t, idp.IntrospectedConfig("corp"))
	cached, tokens := idp.Opaque(nil), many(200, func(int) string { return idp.Opaque(nil) })
	f.expect(t, "live", cached)
	idp.SetMode(providertest.Down)
	started := time.Now()
	for _, text := range tokens {
		f.expect(t, "issuer_down", text)
	}
	const toOpen, probesPerSecond = 10, 4 // over both replicas
	assert.LessOrEqual(t, idp.Count(providertest.Introspection), 1+2*toOpen+int(probesPerSecond*time.Since(started).Seconds()))
	f.expect(t, "live", cached)

	idp.SetMode(providertest.Healthy)
	f.awaitSaid(t, "live", tokens[0])
	assert.Equal(t, map[string]int{"live": 1}, tally(f.checkAll(t, tokens[0])))
}

func TestTokensThatAProviderChokesOnStopNoOthers(t *testing.T) {
	t.Parallel()
	idp := providertest.New(t)
	target, err := url.Parse(idp.URL)
	require.NoError(t, err)
	choking := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > 1000 {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	t.Cleanup(choking.Close)
	config := withRecheck(idp.IntrospectedConfig("corp"), 100*time.Millisecond)
	config.Introspection.URL = choking.URL + string(providertest.Introspection)
	f := startFleet(t, config)

	long, known := strings.Repeat("x", 1000), idp.Opaque(nil)
	for range 20 {
		f.expect(t, "issuer_down", long)
	}
	f.expect(t, "live", known)

	f.expect(t, "issuer_down", forgeries(20, long)...)
	time.Sleep(config.Recheck)
	f.expect(t, "live", known)
}

func TestStaleAnswersServeOnlyWhileTheProviderFails(t *testing.T) {
	t.Parallel()
	idp := providertest.New(t)
	const recheck = 200 * time.Millisecond
	strict, brief, lenient := idp.IntrospectedConfig("strict"), idp.IntrospectedConfig("brief"), idp.IntrospectedConfig("lenient")
	brief.StaleFor, lenient.StaleFor = recheck, time.Hour
	f := startFleet(t, withRecheck(strict, recheck), withRecheck(brief, recheck), withRecheck(lenient, recheck))
	text, withdrawn, revoked := idp.Opaque(nil), idp.Opaque(nil), idp.Opaque(nil)
	for _, name := range f.listed {
		f.listing(name).expect(t, "live", text, withdrawn, revoked)
	}
	idp.Revoke(withdrawn)
	time.Sleep(2 * recheck)
	f = f.listing("lenient")
	f.expect(t, "unknown", withdrawn)

	idp.SetMode(providertest.Down)
	f.listing("strict").expect(t, "issuer_down", text)
	f.listing("brief").expect(t, "issuer_down", text)
	f.expect(t, "live", text, revoked)
	assert.LessOrEqual(t, f.once(t, 1, text).GetLive().GetRecheckMs(), int64(1000))
	f.expect(t, "issuer_down", idp.Opaque(nil))
	f.revoke(t, `{"token": "`+revoked+`"}`)
	f.expect(t, "revoked!", revoked)

	idp.Revoke(text)
	idp.SetMode(providertest.Healthy)
	f.awaitSaid(t, "unknown", text)
}

func TestASlowProviderHoldsUpOnlyItsOwnUnseenTokens(t *testing.T) {
	t.Parallel()
	slow, healthy := providertest.New(t), providertest.New(t)
	config := slow.IntrospectedConfig("slow")
	config.Timeout, config.RatePerSecond = patience, 10_000
	f := startFleet(t, config, healthy.IntrospectedConfig("healthy"))
	cached := slow.Opaque(nil)
	f.expect(t, "live", cached)

	defer slow.Hold()()
	for series := range 3 {
		request := &wire.CheckRequest{Issuers: f.listed, Tokens: forgeries(200, strconv.Itoa(series))}
		assert.Equal(t, map[string]int{"pending": 200}, tally(f.results(t, wire.CheckPath, request)))
	}
	f.expect(t, "live", cached, healthy.JWT(nil))
	const mostUnseenAtOnce = 192
	await(t, func() bool { return slow.Count(providertest.Introspection) == 1+mostUnseenAtOnce })
	assert.Len(t, f.keysOf(t, "lookup:*:lock"), mostUnseenAtOnce)
}

func TestACacheOutageStopsIntrospectionAndNothingElse(t *testing.T) {
	t.Parallel()
	asked, signer, cache := providertest.New(t), providertest.New(t), storetest.Start(t)
	f := startFleetOn(t, storetest.Start(t), func(r *replica) { r.SeparateCache.URL = cache.Server.URL() },
		asked.IntrospectedConfig("asked"), signer.Config("signer"))
	text := asked.Opaque(nil)
	f.expect(t, "live", text)
	assert.Empty(t, f.keysOf(t, "lookup:*"))

	cache.Server.Kill()
	assert.Equal(t, map[string]int{"store_down": 2, "live": 1}, tally(f.checkAll(t, text, asked.JWT(nil), signer.JWT(nil))))
	assert.Equal(t, "store_down", f.announce(t, "asked", text).problem(t, http.StatusServiceUnavailable).Reason)
	assert.Equal(t, 1, asked.Count(providertest.Introspection))
	f.revoke(t, `{"token": "`+text+`"}`)
	f.expect(t, "revoked!", text)
}

func TestAFullRedisStillRefreshesKnownTokens(t *testing.T) {
	t.Parallel()
	idp := providertest.New(t)
	config := withRecheck(idp.IntrospectedConfig("corp"), 100*time.Millisecond)
	f := startFleet(t, config)
	known, unseen := idp.Opaque(nil), idp.Opaque(nil)
	f.expect(t, "live", known)
	f.redis.Must(t, "CONFIG", "SET", "maxmemory", 1)
	time.Sleep(config.Recheck)
	f.expect(t, "live", known)
	f.expect(t, "store_down", unseen)
	assert.Empty(t, idp.CallsAbout(unseen))
}
