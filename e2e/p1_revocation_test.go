package e2e

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/shared/wire"
)

// revokeUnderLoad keeps a token cached and in use on every worker while revoke
// runs. It returns the outcomes of the requests that began after it returned.
func (f *fleet) revokeUnderLoad(revoke func(admin.Issued)) map[string]int {
	issued := f.issue(&admin.IssueRequest{Subject: "alice"})
	f.await("200 alice", issued.AccessToken)

	var returned atomic.Bool
	var after tally
	stop := load(f.t, f.lanes(), 2, func(l *lane) string {
		counts := returned.Load()
		outcome := l.use(issued.AccessToken)
		if counts {
			after.add(outcome)
		}
		return outcome
	})
	time.Sleep(50 * time.Millisecond)
	revoke(issued)
	returned.Store(true)
	for outcome := range outcomes(f.lanes(), issued.AccessToken) {
		after.add(outcome)
	}
	time.Sleep(50 * time.Millisecond)
	stop()
	return after.result()
}

func (f *fleet) byToken(issued admin.Issued) {
	f.revoke(admin.RevokeRequest{Token: issued.AccessToken})
}

// assertOnly checks that there were outcomes, each starting with one of the prefixes.
func assertOnly(t *testing.T, got map[string]int, prefixes ...string) {
	t.Helper()
	assert.NotEmpty(t, got)
	for outcome, n := range got {
		assert.Regexp(t, "^("+strings.Join(prefixes, "|")+")", outcome, "%d times", n)
	}
}

func TestP1_OnceARevokeReturnsNoProxyAdmitsTheToken(t *testing.T) {
	f := newFleet(t, fleetOptions{})
	bystander := f.login("bob")

	t.Run("by token, session and subject", func(t *testing.T) {
		for range 3 {
			assertOnly(t, f.revokeUnderLoad(f.byToken), "401 revoked")
			assertOnly(t, f.revokeUnderLoad(func(i admin.Issued) { f.revoke(admin.RevokeRequest{SessionID: i.SessionID}) }), "401 revoked")
			assertOnly(t, f.revokeUnderLoad(func(admin.Issued) { f.revoke(admin.RevokeRequest{Subject: "alice"}) }), "401 revoked")
		}
		f.expect("200 bob", bystander)
	})

	t.Run("the control: without the wait, the token does get in", func(t *testing.T) {
		assert.Eventually(t, func() bool {
			return f.revokeUnderLoad(func(i admin.Issued) {
				f.revoke(admin.RevokeRequest{Token: i.AccessToken, Wait: new(false)})
			})["200 alice"] > 0
		}, eventually, poll)
	})

	t.Run("at the effective time of a revoke that did not wait", func(t *testing.T) {
		assertOnly(t, f.revokeUnderLoad(func(i admin.Issued) {
			time.Sleep(time.Until(f.revoke(admin.RevokeRequest{Token: i.AccessToken, Wait: new(false)}).EffectiveAt))
		}), "401 revoked")
	})

	t.Run("after a second revoke that found nothing", func(t *testing.T) {
		assertOnly(t, f.revokeUnderLoad(func(i admin.Issued) {
			f.revoke(admin.RevokeRequest{Token: i.AccessToken, Wait: new(false)})
			assert.Zero(t, *f.revoke(admin.RevokeRequest{Token: i.AccessToken}).Revoked)
		}), "401 revoked")
	})

	t.Run("on proxies that are cut off", func(t *testing.T) {
		defer f.heal()
		assertOnly(t, f.revokeUnderLoad(func(i admin.Issued) { f.inject(cut); f.byToken(i) }), "503 control_unreachable")
	})

	t.Run("on proxies with slow links", func(t *testing.T) {
		defer f.heal()
		for _, delay := range []time.Duration{200 * time.Millisecond, 400 * time.Millisecond} {
			assertOnly(t, f.revokeUnderLoad(func(i admin.Issued) { f.inject(slow(delay)); f.byToken(i) }), "401 revoked", "503")
		}
	})

	t.Run("on a proxy that was frozen", func(t *testing.T) {
		assertOnly(t, f.revokeUnderLoad(func(i admin.Issued) {
			require.NoError(t, f.proxies[0].Signal(syscall.SIGSTOP))
			f.byToken(i)
			require.NoError(t, f.proxies[0].Signal(syscall.SIGCONT))
		}), "401 revoked", "503")
	})

	t.Run("when the revocation's log entry is lost", func(t *testing.T) {
		assertOnly(t, f.revokeUnderLoad(func(i admin.Issued) {
			f.inject(cut)
			f.byToken(i)
			client := f.redisClient()
			require.NoError(t, client.Del(t.Context(), client.Keys(t.Context(), "*:log:*").Val()...).Err())
			f.heal()
			f.await("200 bob", bystander)
		}), "401 revoked", "401 unknown", "503")
	})

	t.Run("when a live answer is delivered after the revoke", func(t *testing.T) {
		for _, p := range f.proxies {
			token := f.login("carol")
			checks := p.relay.hold(wire.CheckPath)
			var early, late tally
			early.Go(func() { early.add(p.lanes[0].use(token)) })
			require.Eventually(t, func() bool { return checks.held.Load() > 0 }, eventually, time.Millisecond)
			f.revoke(admin.RevokeRequest{Token: token})
			late.Go(func() { late.add(p.lanes[0].use(token)) })
			time.Sleep(20 * time.Millisecond)
			checks.release()

			assertOnly(t, late.result(), "401 revoked")
			early.Wait()
			f.expect("401 revoked", token)
		}
	})

	t.Run("on a proxy started since", func(t *testing.T) {
		token := f.login("dave")
		f.expect("200 dave", token)
		f.proxies[1].Kill()
		f.revoke(admin.RevokeRequest{Token: token})
		require.NoError(t, f.startProxy(f.proxies[1]))
		f.expect("401 revoked", token)
	})

	for _, p := range f.proxies {
		for worker := range 2 {
			listener := strings.ReplaceAll(p.Addr, ":", "_")
			assert.Positive(t, p.stat(t, fmt.Sprintf("listener.%s.worker_%d.downstream_cx_total", listener, worker)), "a worker was never tried")
		}
	}
}

func TestP1_HoldsWhenReplicasGrantDifferentLeases(t *testing.T) {
	f := newFleet(t, fleetOptions{leases: [2]string{"50ms", "2s"}})
	long := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: f.replicas[1].FilterAddr})
	f.inject(func(w http.ResponseWriter, r *http.Request, _ http.Handler) { long.ServeHTTP(w, r) })

	assertOnly(t, f.revokeUnderLoad(func(issued admin.Issued) {
		f.inject(cut)
		_, err := f.admins[0].Revoke(t.Context(), admin.RevokeRequest{Token: issued.AccessToken})
		require.NoError(t, err)
	}), "503 control_unreachable")
}
