package e2e

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/httpapi"
)

// pastGrace is just over the documented ten seconds.
const pastGrace = 10*time.Second + 100*time.Millisecond

func TestASessionLivesAndEndsByItsTerms(t *testing.T) {
	f := newFleet(t, fleetOptions{})
	var waiting sync.WaitGroup // so that the sleeps overlap
	defer waiting.Wait()
	for _, kind := range tokenKinds {
		if kind.terms.RefreshTTL != "" {
			waiting.Go(func() {
				t.Run("a refresh is repeated within the grace and ends the session after it/"+kind.name, func(t *testing.T) { f.checkLostRefresh(t, kind) })
			})
		}
	}
	waiting.Go(func() { t.Run("cached use alone puts off an idle timeout", f.checkIdleTimeout) })

	t.Run("racing refreshes get one successor", f.checkRefreshRace)
	t.Run("racing logins that kick leave exactly the limit", func(t *testing.T) {
		assert.Equal(t, map[string]int{"200 kick": 3 * 4, "401 kicked": 17 * 4}, f.raceLogins(t, "kick"))
	})
	t.Run("racing logins that refuse leave exactly the limit", func(t *testing.T) {
		assert.Equal(t, map[string]int{"200 refuse": 3 * 4, "max_sessions": 17}, f.raceLogins(t, "refuse"))
	})
	t.Run("an expired access token says so, and its session refreshes", f.checkExpiry)
	t.Run("an API key shows its last use", f.checkLastUse)
}

func (f *fleet) checkLostRefresh(t *testing.T, kind tokenKind) {
	t.Helper()
	held := f.hold(t, kind, admin.Claims{Subject: "lost-" + kind.name})
	lost := f.refreshAs(t, "", held.RefreshToken)
	require.Empty(t, lost.Error)
	spent := time.Now()

	time.Sleep(2 * time.Second)
	again := f.refreshAs(t, "", held.RefreshToken)
	assert.Equal(t, []string{lost.AccessToken, lost.RefreshToken}, []string{again.AccessToken, again.RefreshToken})

	time.Sleep(time.Until(spent.Add(pastGrace)))
	bystander := f.hold(t, kind, held.claims)
	f.expect(held.admitted(), again.AccessToken)
	f.expectHeld(t, held.admitted(), held)
	assert.Equal(t, "invalid_grant", f.refreshAs(t, "", held.RefreshToken).Error)
	f.expectHeld(t, "401 revoked", held)
	f.expect("401 revoked", again.AccessToken)
	assert.Equal(t, "invalid_grant", f.refreshAs(t, "", again.RefreshToken).Error)
	f.expectHeld(t, bystander.admitted(), bystander)
	f.hold(t, kind, held.claims)
}

func (f *fleet) checkRefreshRace(t *testing.T) {
	held := f.hold(t, tokenKinds[0], admin.Claims{Subject: "racer"})
	var answers [20]granted
	var race sync.WaitGroup
	for i := range answers {
		race.Go(func() {
			roundTrip(t, http.MethodPost, "http://"+f.replicas[i%2].Options.Listen+"/oauth2/token", "", "grant_type=refresh_token&refresh_token="+held.RefreshToken, &answers[i])
		})
	}
	race.Wait()
	for _, answer := range answers {
		assert.Equal(t, []string{"", answers[0].AccessToken, answers[0].RefreshToken}, []string{answer.Error, answer.AccessToken, answer.RefreshToken})
	}
	f.expectHeld(t, "200 racer", held)
	f.expect("200 racer", answers[0].AccessToken)
	f.expect("200 racer", f.refreshAs(t, "", answers[0].RefreshToken).AccessToken)
}

// raceLogins returns the refusals of 20 logins at a limit of 3, and the outcomes of their
// tokens at every worker.
func (f *fleet) raceLogins(t *testing.T, policy string) map[string]int {
	t.Helper()
	request := admin.IssueRequest{Subject: policy, MaxSessions: 3, OnMaxSessions: policy}
	var all tally
	var issued [20]admin.Issued
	for i := range issued {
		all.Go(func() {
			var err error
			issued[i], err = f.admins[i%2].Issue(t.Context(), request)
			if problem, ok := errors.AsType[*httpapi.Problem](err); ok {
				all.add(problem.Reason)
			}
		})
	}
	all.Wait()
	for _, session := range issued {
		for _, l := range f.lanes() {
			if session.AccessToken != "" {
				all.add(l.use(session.AccessToken))
			}
		}
	}
	return all.result()
}

func (f *fleet) checkIdleTimeout(t *testing.T) {
	const timeout = 4 * time.Second
	text := f.issue(&admin.IssueRequest{Subject: "idler", IdleTimeout: timeout.String()}).AccessToken
	var checks atomic.Int64
	f.inject(func(w http.ResponseWriter, r *http.Request, replica http.Handler) {
		body, _ := io.ReadAll(r.Body) // a part would fail at the replica
		checks.Add(int64(bytes.Count(body, []byte(text))))
		r.Body = io.NopCloser(bytes.NewReader(body))
		replica.ServeHTTP(w, r)
	})
	defer f.heal()

	var uses int64
	var lastUse time.Time
	for began := time.Now(); time.Since(began) < timeout*3/2; time.Sleep(50 * time.Millisecond) {
		for range 5 {
			uses, lastUse = uses+1, time.Now()
			require.Equal(t, "200 idler", f.lanes()[0].use(text))
		}
	}
	assert.Less(t, checks.Load(), uses, "the token was never cached")

	require.Eventually(t, func() bool {
		inspection, err := f.admin().Inspect(t.Context(), text)
		return err == nil && inspection.State == "inactive"
	}, eventually, 5*poll)
	assert.GreaterOrEqual(t, time.Since(lastUse), timeout, "it ended early")
	f.expect("401 idle", text)
}

func (f *fleet) checkExpiry(t *testing.T) {
	held := f.hold(t, tokenKind{terms: admin.Terms{Format: "jwt", AccessTTL: "4s", RefreshTTL: "1h"}}, admin.Claims{Subject: "brief"})
	time.Sleep(4 * time.Second)
	f.expectHeld(t, "401 expired", held)
	f.expect("200 brief", f.refreshAs(t, "", held.RefreshToken).AccessToken)
}

func (f *fleet) checkLastUse(t *testing.T) {
	key := f.issue(&admin.IssueRequest{Subject: "script", Name: "deploy", AccessTTL: "8760h"})
	lastUse := func() time.Time {
		var page admin.SessionPage
		f.callAdmin(t, http.MethodGet, "/v1/sessions?subject=script", "", &page)
		require.Len(t, page.Sessions, 1)
		return page.Sessions[0].LastUsedAt
	}
	assert.Zero(t, lastUse())
	began := time.Now().Truncate(time.Millisecond)
	f.expect("200 script", key.AccessToken)
	assert.WithinRange(t, lastUse(), began, time.Now())
}
