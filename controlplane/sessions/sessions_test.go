package sessions_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/feed"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

const (
	lease  = 50 * time.Millisecond
	secret = "the secret"
)

func start(t *testing.T) (*storetest.Redis, *store.Store, *sessions.Service) {
	t.Helper()
	r := storetest.Start(t)
	s := r.Open(t)
	return r, s, sessions.New(s, []string{secret}, lease)
}

func issue(t *testing.T, service *sessions.Service, subject string, life time.Duration) token.Token {
	t.Helper()
	issued, err := service.Issue(t.Context(), &record.Claims{Subject: subject}, life)
	require.NoError(t, err)
	return issued
}

func refusalOf(t *testing.T, service *sessions.Service, presented token.Token) reason.Reason {
	t.Helper()
	verdicts, err := service.Check(t.Context(), []string{presented.String()})
	require.NoError(t, err)
	assert.Equal(t, verdicts[0].Refusal == reason.None, verdicts[0].Session != nil)
	return verdicts[0].Refusal
}

// revokes are the ways to end a token's session.
var revokes = map[string]func(context.Context, *sessions.Service, token.Token) (sessions.Revocation, error){
	"token": func(ctx context.Context, s *sessions.Service, t token.Token) (sessions.Revocation, error) {
		return s.RevokeToken(ctx, t)
	},
	"session": func(ctx context.Context, s *sessions.Service, t token.Token) (sessions.Revocation, error) {
		return s.RevokeSession(ctx, t.Session)
	},
	"subject": func(ctx context.Context, s *sessions.Service, _ token.Token) (sessions.Revocation, error) {
		return s.RevokeSubject(ctx, "alice")
	},
}

func TestEachTokenOfABatchGetsItsOwnVerdict(t *testing.T) {
	t.Parallel()
	r, _, service := start(t)
	texts := []string{"junk"}
	for _, subject := range []string{"revoked", "lost", "damaged", "alice", "bob"} {
		issued := issue(t, service, subject, time.Hour)
		texts = append(texts, issued.String(), issue(t, service, "expired", 0).String())
	}
	_, err := service.RevokeSubject(t.Context(), "revoked")
	require.NoError(t, err)
	r.Must(t, "DEL", storetest.SubjectKey("lost"))
	r.Must(t, "SET", storetest.SubjectKey("damaged"), "junk")

	verdicts, err := service.Check(t.Context(), texts)
	require.NoError(t, err)
	var got []string
	for _, verdict := range verdicts {
		if verdict.Refusal == reason.None {
			got = append(got, verdict.Session.Claims.Subject)
		} else {
			got = append(got, verdict.Refusal.String())
		}
	}
	assert.Equal(t, "malformed revoked expired unknown expired store_down expired alice expired bob expired", strings.Join(got, " "))
}

func TestATokenThatExpiresDuringItsCheckIsRefusedThoughItsKeyRemains(t *testing.T) {
	t.Parallel()
	r := storetest.Start(t)
	relayed, relay := r.OpenRelayed(t)
	service := sessions.New(relayed, []string{secret}, lease)
	issued := issue(t, service, "alice", 300*time.Millisecond)

	_, release := relay.Hold(t, "hgetall")
	time.AfterFunc(300*time.Millisecond, release)
	assert.Equal(t, reason.Expired, refusalOf(t, service, issued))
	assert.NotEmpty(t, r.Contents(t, "subject"))
}

func TestAForgeryIsRefusedWithoutAskingRedis(t *testing.T) {
	t.Parallel()
	r, _, service := start(t)
	issued := issue(t, service, "alice", time.Hour)
	r.Server.Kill()
	for part, change := range map[string]func(*token.Token){
		"subject": func(t *token.Token) { t.Session.Subject[11]++ },
		"serial":  func(t *token.Token) { t.Session.Serial[0]++ },
		"expiry":  func(t *token.Token) { t.Expiry++ },
		"random":  func(t *token.Token) { t.Random[15]++ },
		"MAC":     func(t *token.Token) { t.MAC[7]++ },
	} {
		forged := issued
		change(&forged)
		assert.Equal(t, reason.Unknown, refusalOf(t, service, forged), part)
	}
	_, err := service.Check(t.Context(), []string{issued.String()})
	assert.Error(t, err, "the real one cannot be judged")
}

func TestASecretCanBeRotatedWithNoTokenLost(t *testing.T) {
	t.Parallel()
	_, s, before := start(t)
	during, after := sessions.New(s, []string{"the next", secret}, lease), sessions.New(s, []string{"the next"}, lease)
	older, newer := issue(t, before, "alice", time.Hour), issue(t, during, "alice", time.Hour)

	assert.Equal(t, reason.None, refusalOf(t, during, older))
	assert.Equal(t, reason.None, refusalOf(t, after, newer))
	assert.Equal(t, reason.Unknown, refusalOf(t, after, older))

	_, err := after.RevokeToken(t.Context(), older)
	require.NoError(t, err)
	assert.Equal(t, reason.Revoked, refusalOf(t, during, older))
}

func TestWritingToRedisWithoutTheSecretMakesNoToken(t *testing.T) {
	t.Parallel()
	_, s, service := start(t)
	planted := issue(t, sessions.New(s, []string{"a guess"}, lease), "alice", time.Hour)
	assert.Equal(t, reason.Unknown, refusalOf(t, service, planted))
}

func TestRedisHoldsNoTokenNorWhatOneIsMadeOf(t *testing.T) {
	t.Parallel()
	r, _, service := start(t)
	issued := issue(t, service, "alice", time.Hour)
	stored := fmt.Sprint(r.Contents(t))
	require.Contains(t, stored, "alice")
	for _, private := range []string{issued.String(), string(issued.Random[:]), string(issued.MAC[:]), secret} {
		assert.NotContains(t, stored, private)
	}
}

func TestKnowingASessionIDIsNotEnoughToRevokeByToken(t *testing.T) {
	t.Parallel()
	_, _, service := start(t)
	issued := issue(t, service, "alice", time.Hour)
	revocation, err := service.RevokeToken(t.Context(), token.Token{Session: issued.Session, Expiry: issued.Expiry})
	require.NoError(t, err)
	assert.Zero(t, revocation.Count)
	assert.Equal(t, reason.None, refusalOf(t, service, issued))
}

func TestARevokeWaitsOutTheLeaseEvenWhenItFindsNothing(t *testing.T) {
	t.Parallel()
	_, _, service := start(t)
	for by, revoke := range revokes {
		issued := issue(t, service, "alice", time.Hour)
		for _, found := range []int{1, 0} {
			started := time.Now()
			revocation, err := revoke(t.Context(), service, issued)
			require.NoError(t, err)
			assert.Equal(t, found, revocation.Count, by)
			assert.Equal(t, reason.Revoked, refusalOf(t, service, issued), "stored before the wait")
			require.NoError(t, revocation.Wait(t.Context()))
			assert.Greater(t, time.Since(started), lease, by)
		}
	}
}

func TestARevokeWaitsForTheLongestLeaseOfAnyReplica(t *testing.T) {
	t.Parallel()
	const longest = 9 * time.Second
	r, _, service := start(t)
	_, err := feed.New(r.Open(t), longest).Sync(t.Context(), new(wire.SyncRequest))
	require.NoError(t, err)

	for by, revoke := range revokes {
		started := time.Now()
		revocation, err := revoke(t.Context(), service, issue(t, service, "alice", time.Hour))
		require.NoError(t, err)
		assert.Greater(t, revocation.EffectiveAt.Sub(started), longest, by)
	}
}

func TestAnInterruptedWaitIsNotASuccess(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, sessions.Revocation{EffectiveAt: time.Now().Add(time.Hour)}.Wait(ctx), context.Canceled)
}

func TestASlowScanForAClientReturnsItsProgress(t *testing.T) {
	t.Parallel()
	r, _, direct := start(t)
	for i := range 1000 {
		issue(t, direct, fmt.Sprint("user", i), time.Hour)
	}
	relayed, relay := r.OpenRelayed(t)
	_, release := relay.Hold(t, "scan")
	time.AfterFunc(time.Second, release)

	page, err := sessions.New(relayed, []string{secret}, lease).ListClient(t.Context(), "rare", "", 100)
	require.NoError(t, err)
	assert.NotEmpty(t, page.Next)
}
