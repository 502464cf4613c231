package generate

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

var sidecar = []string{"--sidecar", "--selector", "app=orders"}

func generateIstio(t *testing.T, s *site.Site, config string, flags ...string) string {
	t.Helper()
	return generate(t, config, append([]string{"istio", "--module", "http://" + s.Service.FilterAddr + "/tokengate.wasm"}, flags...)...)
}

func TestIstioDeliversAndUpdatesTheFilter(t *testing.T) {
	// The burst is large enough for floating point to respell it.
	const updated = guardedAdmin + `  - {prefix: /reports, scopes: [reports]}
limits: [{name: all, per: subject, rate: 1000/1s, burst: 123456789}]
`
	for _, program := range []string{"envoy-1.36", "envoy-1.40"} {
		t.Run(program, func(t *testing.T) {
			s := site.Start(t, stack.ServiceOptions{})
			istiod := startIstiod(t, s)
			proxy := istiod.startProxy(program, s.Upstream, generateIstio(t, s, guardedAdmin))
			status := func(path, token string) int { return verdict(t, s, proxy.URL()+path, token) }
			issueUseAndRevoke(t, s, proxy.URL())

			kept, before, during, after := s.Login("kept"), s.Login("before"), s.Login("during"), s.Login("after")
			for _, token := range []string{kept, before, during, after} {
				require.Equal(t, http.StatusOK, status("/reports", token))
			}
			revoke(t, s, before)
			manifest := generateIstio(t, s, updated)
			istiod.apply(manifest)
			revoke(t, s, during)
			await(t, "the update", func() bool {
				require.Equal(t, http.StatusUnauthorized, status("/", before))
				require.Equal(t, http.StatusUnauthorized, status("/", during))
				return status("/reports", kept) == http.StatusForbidden
			})
			assert.Equal(t, http.StatusUnauthorized, status("/", before))
			assert.Equal(t, http.StatusUnauthorized, status("/", during))
			require.Equal(t, http.StatusOK, status("/", after))
			require.Zero(t, istiod.rejections.Load())

			// A slip in an edit by hand, which would open both routes.
			istiod.apply(strings.ReplaceAll(manifest, "scopes:", "scope:"))
			await(t, "the rejection", func() bool { return istiod.rejections.Load() > 0 })
			await(t, "its cause in the log", func() bool { return strings.Contains(proxy.Output(), `"routes[2].scope" is not a setting`) })
			assert.Equal(t, http.StatusOK, status("/", kept))
			assert.Equal(t, http.StatusForbidden, status("/reports", kept))
			revoke(t, s, after)
			assert.Equal(t, http.StatusUnauthorized, status("/", after))
		})
	}
}

func TestOneConfigurationServesAGatewayAndTheSidecarBehindIt(t *testing.T) {
	const config = `
forward_token: false
routes: [{prefix: /once, limits: [{name: once, per: subject, rate: 1/24h}]}]
`
	var seen atomic.Pointer[http.Header]
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { seen.Store(&r.Header) }))
	t.Cleanup(app.Close)
	s := site.Start(t, stack.ServiceOptions{})
	inner := startIstiod(t, s).startProxy("envoy-1.40", app.Listener.Addr().String(), generateIstio(t, s, config, sidecar...))
	istiod := startIstiod(t, s)
	outer := istiod.startProxy("envoy-1.40", inner.Addr, generateIstio(t, s, config, "--with-sidecars"))

	token := s.Login("alice")
	require.Equal(t, http.StatusOK, verdict(t, s, outer.URL(), token))
	assert.Equal(t, []string{"alice"}, seen.Load().Values("x-auth-subject"))
	assert.Empty(t, seen.Load().Values("authorization"))

	await(t, "the gateway's limit", func() bool { return verdict(t, s, outer.URL()+"/once", token) == http.StatusTooManyRequests })
	assert.Equal(t, http.StatusOK, verdict(t, s, inner.URL()+"/once", token), "the sidecar charges nothing")

	// The control: a gateway that does not know of the sidecar keeps the token from it.
	istiod.apply(generateIstio(t, s, config))
	await(t, "the sidecar's refusal", func() bool { return verdict(t, s, outer.URL(), token) == http.StatusUnauthorized })
}

func TestIstioForms(t *testing.T) {
	const config = `{"bloom": true, "limits": [{"name": "all", "per": "ip", "rate": "5/1s"}]}`
	for name, form := range map[string]struct {
		flags      []string
		want, note string
	}{
		"gateway":      {nil, `[null,"GATEWAY",true,1]`, "outside the mesh's mTLS"},
		"sidecar":      {sidecar, `["SERVER","SIDECAR_INBOUND",false,null]`, "rate limits are left out"},
		"lone sidecar": {append([]string{"--keep-limits"}, sidecar...), `["SERVER","SIDECAR_INBOUND",false,1]`, "add */tokengate.tokengate.svc"},
	} {
		t.Run(name, func(t *testing.T) {
			manifest, notes, err := run(t, config, append([]string{"istio"}, form.flags...)...)
			require.NoError(t, err, notes)
			documents := site.ByKind(t, manifest)
			spec := documents["WasmPlugin"].Get("spec")
			assert.JSONEq(t, form.want, toJSON(t, []any{
				spec.Get("match.0.mode").Value(), documents["EnvoyFilter"].Get("spec.configPatches.0.match.context").Value(),
				spec.Get("pluginConfig.bloom").Value(), spec.Get("pluginConfig.limits.#").Value(),
			}))
			assert.Equal(t, "FAIL_RELOAD", spec.Get("failStrategy").Str)
			assert.Equal(t, name != "gateway", documents["AuthorizationPolicy"].Get("spec.action").Str == "DENY")
			assert.Contains(t, notes, form.note)
		})
	}
}
