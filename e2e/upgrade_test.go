//go:build upgrade

package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/e2e/site"
)

func TestUpgradeAndRollBack(t *testing.T) {
	oldBinary, oldModule := previousRelease(t)
	s := newUpgradeSite(t, oldBinary, oldModule)
	for _, step := range []struct {
		name    string
		replica int
		binary  string
	}{
		{"half upgraded", 0, site.Binary},
		{"upgraded", 1, site.Binary},
		{"half rolled back", 0, oldBinary},
		{"rolled back", 1, oldBinary},
	} {
		t.Run(step.name, func(t *testing.T) {
			i, other := step.replica, 1-step.replica
			s.awaitScreening(t)
			restarts := s.count("restarts")
			checkCarried := s.carry(t, i)
			s.rollUnderTraffic(t, i, step.binary)

			t.Run("the newcomer ends what the other issues", func(t *testing.T) { s.checkCooperation(t, other, i) })
			if s.replicas[other].Options.Binary != step.binary {
				t.Run("and the reverse", func(t *testing.T) { s.checkCooperation(t, i, other) })
			}
			checkCarried()
			// A worker that forgot everything at each sync would pass all of the above.
			assert.Equal(t, restarts, s.count("restarts"), "a cursor or a log entry was not understood")
			s.checkRevokingAll(t, other, i)
		})
	}
}

func (s *upgradeSite) rollUnderTraffic(t *testing.T, i int, binary string) {
	t.Helper()
	live, dead := s.login("live"), s.login("dead")
	s.expect("200 dead", dead)
	s.revoking(dead)()
	stop := load(t, s.lanes(), 1, func(l *lane) string {
		time.Sleep(poll)
		return l.use(live) + ", " + l.use(dead) + ", " + l.use(forge())
	})
	s.replace(i, binary)
	time.Sleep(2 * time.Second) // for Envoy to take the replica back
	got := stop()
	t.Log(got)
	assertOnly(t, got, `(200 live|503 \w+), (401 revoked|503 \w+), (401 unknown|503 \w+)$`)
	s.await("200 live", live)
}

// carry has a replica store things of every kind. What it returns has the replica's successor take them up.
func (s *upgradeSite) carry(t *testing.T, i int) (check func()) {
	t.Helper()
	f, name := s.divided(t, i, i), rand.Text()
	var held []*heldToken
	for _, kind := range tokenKinds {
		held = append(held, f.hold(t, kind, admin.Claims{Subject: name, Roles: []string{"admin"}, Scope: "write"}))
	}
	stolen := f.hold(t, tokenKinds[0], admin.Claims{Subject: name})
	require.Empty(t, f.refreshAs(t, "", stolen.RefreshToken).Error)
	graceEnds := time.Now().Add(sessions.RefreshGrace + time.Second)
	limited := entranceAt("/limited", s.lanes())
	limited.expect(t, "200 "+name, held[0].AccessToken)
	signed := s.issuers["signed"]
	denied := signed.JWT(nil)
	f.revoke(admin.RevokeRequest{Token: denied})

	return func() {
		s.serveFrom(t, i)
		f := s.divided(t, i, i)
		signed.expect(t, "401 revoked", denied)
		limited.expect(t, "200 "+name, held[0].AccessToken)
		limited.expect(t, "429 rate_limited", held[0].AccessToken)
		time.Sleep(time.Until(graceEnds))
		assert.Equal(t, "invalid_grant", f.refreshAs(t, "", stolen.RefreshToken).Error)
		f.expectHeld(t, "401 revoked", stolen)

		f.callAdmin(t, http.MethodPatch, "/v1/sessions?subject="+name, `{"roles": ["viewer"]}`, nil)
		for _, h := range held {
			f.expectHeld(t, "200 "+name+" viewer write", h)
			if h.RefreshToken != "" {
				f.expect("200 "+name, f.refreshAs(t, "", h.RefreshToken).AccessToken)
			}
			f.revoke(admin.RevokeRequest{SessionID: h.SessionID})
			f.expectHeld(t, "401 revoked", h)
		}
	}
}

// checkCooperation has one replica issue tokens and serve the filters, while the other
// refreshes and ends them. The filters thus learn of each change from a replica that did not log it.
func (s *upgradeSite) checkCooperation(t *testing.T, issuing, ending int) {
	t.Helper()
	s.serveFrom(t, issuing)
	f, run := s.divided(t, issuing, ending), rand.Text()
	for _, e := range endings {
		e.name += "-" + run
		var kinds sync.WaitGroup
		for _, kind := range tokenKinds {
			kinds.Go(func() { t.Run(e.name+"/"+kind.name, func(t *testing.T) { f.checkEnding(t, e, kind) }) })
		}
		kinds.Wait()
	}
	runTogether(t, map[string]func(*testing.T){
		"a repeated refresh": func(t *testing.T) {
			t.Helper()
			issued := f.issue(&admin.IssueRequest{Subject: run, RefreshTTL: "1h"})
			first, again := f.refreshAs(t, "", issued.RefreshToken), s.divided(t, issuing, issuing).refreshAs(t, "", issued.RefreshToken)
			assert.Equal(t, first.AccessToken, again.AccessToken)
			f.expect("200 "+run, again.AccessToken)
		},
		"a replayed code": func(t *testing.T) {
			t.Helper()
			_, err := f.admin().CreateClient(t.Context(), publicApp(sampleApp))
			require.NoError(t, err)
			first := s.divided(t, issuing, issuing)
			code := f.acceptLogin(t, first.beginLogin(t), run)
			tokens := first.redeemCode(t, code)
			f.expect("200 "+run, tokens.AccessToken)
			assert.Equal(t, "invalid_grant", f.redeemCode(t, code).Error)
			f.expect("401 revoked", tokens.AccessToken)
			f.callAdmin(t, http.MethodDelete, "/v1/clients/"+sampleApp, "", nil)
		},
		"streams": func(t *testing.T) {
			t.Helper()
			subject := "streams-" + run
			streams := s.openAll(t, flowRequest{token: f.login(subject)})
			f.callAdmin(t, http.MethodPatch, "/v1/sessions?subject="+subject, `{"plan": "pro"}`, nil)
			streams.requireSurvival(t, time.Now())
			streams.requireCutBy(t, func() { f.callAdmin(t, http.MethodPost, "/v1/revocations", `{"subject": "`+subject+`"}`, nil) })
		},
	})
	for name, is := range s.issuers {
		t.Run("outside tokens that are "+name, func(t *testing.T) { s.checkOutside(t, is, ending) })
	}
}

func (s *upgradeSite) checkOutside(t *testing.T, is *mockIssuer, ending int) {
	t.Helper()
	f := s.divided(t, ending, ending)
	for _, way := range []string{"token", "jti", "sid", "subject", "logout", "all"} {
		name := rand.Text()
		token := is.mint(providerClaims{"sub": name, "sid": name, "jti": name})
		if is.name == "registered" {
			require.NoError(t, f.admin().Register(t.Context(), is.name, token))
		}
		is.expect(t, "200 "+name, token)
		assert.Equal(t, []string{"401 revoked"}, is.outcomesAfter(t, token, func(token string) {
			if way == "logout" {
				form := url.Values{"logout_token": {is.LogoutToken(providerClaims{"sid": name})}}
				f.notify(t, "/oauth2/backchannel-logout", "application/x-www-form-urlencoded", form.Encode(), http.StatusOK)
				return
			}
			value := map[string]any{"token": token, "jti": name, "sid": name, "subject": name, "all": true}[way]
			f.callAdmin(t, http.MethodPost, "/v1/revocations", fmt.Sprintf(`{"issuer": %q, %q: %#v}`, is.name, way, value), nil)
		}), "by %s", way)
	}
	time.Sleep(time.Second) // a token of the same second as "all" counts as older
}

func (s *upgradeSite) checkRevokingAll(t *testing.T, issuing, ending int) {
	t.Helper()
	s.serveFrom(t, issuing)
	logins := func() []string {
		return []string{s.divided(t, issuing, issuing).login("alice"), s.divided(t, ending, ending).login("alice")}
	}
	before := logins()
	for _, token := range before {
		s.expect("200 alice", token)
	}
	s.divided(t, ending, ending).revoke(admin.RevokeRequest{All: true})
	for _, token := range before {
		s.expect("401 revoked", token)
	}
	for _, token := range logins() {
		s.expect("200 alice", token)
	}
}

// awaitScreening waits until both releases' filters refuse forgeries by their Bloom filters.
func (s *upgradeSite) awaitScreening(t *testing.T) {
	t.Helper()
	for _, p := range s.proxies {
		for _, l := range p.lanes {
			before := p.count(t, "bloom_refusals")
			require.Eventually(t, func() bool {
				for range 100 { // the first few are checked instead
					assertOnly(t, outcomes([]*lane{l}, forge()), "401 unknown", "503")
				}
				return p.count(t, "bloom_refusals") > before
			}, eventually, poll)
		}
	}
}
