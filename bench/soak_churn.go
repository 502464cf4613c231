package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tokengate/tokengate/controlplane/admin"
)

const (
	// In each round.
	soakLogins      = 520
	soakRefreshes   = 130
	soakRevocations = 24

	// busyRounds is how long a token is in use. So many rounds' tokens fit in the cache.
	busyRounds = 20
	shortLife  = 10 * time.Second // ends while the token is in use
	longLife   = 2 * time.Minute  // ends after the cache has had to evict it
	// expiryDoubt covers a JWT's whole seconds, and the filter's counting from the sending of a check.
	expiryDoubt = 2 * time.Second
)

// A credential is an access token, and what a proxy should make of it. With no times it is dead.
type credential struct {
	admin.Issued
	subject             string
	lacksScope          bool
	liveUntil, deadFrom time.Time
}

// churn issues, refreshes and revokes the sessions of a soak.
type churn struct {
	*tokengate
	cohorts [][]*credential // the new tokens of each recent round, oldest first

	calls, failures atomic.Int64
}

// fillMemory makes more revocations than a replica remembers. At the soak's own rate that
// would take hours, and the growth until then would hide a leak.
func (c *churn) fillMemory(ctx context.Context) error {
	const revocations, atOnce = 300_000, 1000
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := 0; i < revocations && ctx.Err() == nil; i++ {
		group.Go(func() error {
			_, err := c.admin.Revoke(ctx, admin.RevokeRequest{Subject: "gone-" + strconv.Itoa(i)})
			return err
		})
	}
	return group.Wait()
}

// supply makes each round while the one before it is played, so rounds must have no buffer.
func (c *churn) supply(ctx context.Context, rounds chan<- round) error {
	for {
		r, err := c.nextRound(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the soak is over, and its calls were cut short
		}
		if err != nil {
			return err
		}
		select {
		case rounds <- r:
		case <-ctx.Done():
		}
	}
}

func (c *churn) nextRound(ctx context.Context) (round, error) {
	var renewable, retired []*credential
	if len(c.cohorts) > 0 {
		renewable = slices.DeleteFunc(slices.Clone(c.cohorts[len(c.cohorts)-1]), func(t *credential) bool { return t.RefreshToken == "" })
	}
	if len(c.cohorts) > busyRounds { // so the round being played does not use the oldest
		// A session that was refreshed has a token in a later cohort.
		retired = slices.DeleteFunc(c.cohorts[0], func(t *credential) bool { return t.RefreshToken != "" })
		c.cohorts = c.cohorts[1:]
	}

	var revoked []*credential
	var revoking sync.WaitGroup // each waits out a lease
	revoking.Go(func() {
		revoked = c.gather(ctx, min(soakRevocations, len(retired)), func(i int) (*credential, error) { return c.revoke(ctx, i, retired[i]) })
	})
	fresh := slices.Concat(
		c.gather(ctx, soakLogins, func(i int) (*credential, error) { return c.begin(ctx, i) }),
		c.gather(ctx, min(soakRefreshes, len(renewable)), func(i int) (*credential, error) { return c.refresh(ctx, renewable[i]) }),
	)
	greedy := c.gather(ctx, 1, func(int) (*credential, error) { return c.begin(ctx, 1) })
	revoking.Wait()

	c.cohorts = append(c.cohorts, fresh)
	return newRound(fresh, slices.Concat(c.cohorts[max(0, len(c.cohorts)-busyRounds):]...), revoked, greedy)
}

// gather makes n calls, and returns the results of those that succeed.
func (c *churn) gather(ctx context.Context, n int, call func(i int) (*credential, error)) []*credential {
	results := make([]*credential, n)
	var group errgroup.Group
	group.SetLimit(soakRevocations)
	for i := range n {
		group.Go(func() error {
			c.calls.Add(1)
			result, err := call(i)
			if err == nil {
				results[i] = result
			} else if ctx.Err() == nil {
				c.failures.Add(1)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil && ctx.Err() == nil {
		log.Print("a call to the service failed: ", err)
	}
	return slices.DeleteFunc(results, func(t *credential) bool { return t == nil })
}

// begin starts a session. The moduli share no factor, so every mix of kinds occurs.
func (c *churn) begin(ctx context.Context, i int) (*credential, error) {
	request, life := newLogin(), longLife
	request.RefreshTTL = ""
	if i%3 == 0 {
		request.ClientID, request.RefreshTTL = "", longLife.String()
	}
	if i%7 == 0 {
		request.Format = "jwt"
	}
	if i%11 == 0 {
		request.Scope = "profile"
	}
	if i%20 == 0 {
		life = shortLife
	}
	request.AccessTTL = life.String()

	asked := time.Now()
	issued, err := c.admin.Issue(ctx, request)
	return credential{subject: request.Subject, lacksScope: request.Scope != scope}.with(issued, asked), err
}

func (c *churn) refresh(ctx context.Context, old *credential) (*credential, error) {
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {old.RefreshToken}}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.service.Options.Listen+"/oauth2/token", strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", formType)
	asked := time.Now()
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("a refresh got %s", resp.Status)
	}
	var issued admin.Issued
	err = json.NewDecoder(resp.Body).Decode(&issued)
	return old.with(issued, asked), err
}

func (c *churn) revoke(ctx context.Context, i int, t *credential) (*credential, error) {
	ways := []admin.RevokeRequest{{Token: t.AccessToken}, {SessionID: t.SessionID}, {Subject: t.subject}}
	_, err := c.admin.Revoke(ctx, ways[i%len(ways)])
	return &credential{Issued: t.Issued}, err
}

// with returns the credential of a token that has just been issued.
func (t credential) with(issued admin.Issued, asked time.Time) *credential {
	life := time.Duration(issued.ExpiresIn) * time.Second
	t.Issued, t.liveUntil, t.deadFrom = issued, asked.Add(life-expiryDoubt), time.Now().Add(life+expiryDoubt)
	return &t
}
