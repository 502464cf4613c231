package sessions_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/feed"
	"github.com/tokengate/tokengate/controlplane/keyring"
	"github.com/tokengate/tokengate/controlplane/sessions"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

// revokes are the ways to end a session of alice's, on the client "web".
var revokes = map[string]func(context.Context, *sessions.Service, sessions.Tokens) (sessions.Revocation, error){
	"token": func(ctx context.Context, s *sessions.Service, t sessions.Tokens) (sessions.Revocation, error) {
		return s.RevokeToken(ctx, parsed(t.Access), t.Access, "")
	},
	"session": func(ctx context.Context, s *sessions.Service, t sessions.Tokens) (sessions.Revocation, error) {
		return s.RevokeSession(ctx, t.Session, "")
	},
	"subject": func(ctx context.Context, s *sessions.Service, _ sessions.Tokens) (sessions.Revocation, error) {
		return s.RevokeSubject(ctx, sessions.Selection{Subject: "alice"}, 0, "")
	},
	"subject on a client": func(ctx context.Context, s *sessions.Service, _ sessions.Tokens) (sessions.Revocation, error) {
		return s.RevokeSubject(ctx, sessions.Selection{Subject: "alice", ClientID: "web"}, 0, "")
	},
	"client": func(ctx context.Context, s *sessions.Service, _ sessions.Tokens) (sessions.Revocation, error) {
		return s.RevokeClient(ctx, "web", "")
	},
	"all": func(ctx context.Context, s *sessions.Service, _ sessions.Tokens) (sessions.Revocation, error) {
		return s.RevokeAll(ctx, "")
	},
}

func TestEachTokenOfABatchGetsItsOwnVerdict(t *testing.T) {
	t.Parallel()
	r, _, service := start(t)
	texts := []string{"junk"}
	for _, subject := range []string{"revoked", "lost", "damaged", "alice", "bob"} {
		issued := issue(t, service, subject, time.Hour)
		texts = append(texts, issued.Access, issue(t, service, "expired", time.Millisecond).Access)
	}
	_, err := service.RevokeSubject(t.Context(), sessions.Selection{Subject: "revoked"}, 0, "")
	time.Sleep(2 * time.Millisecond)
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
	service := replica(t, relayed, secret)
	issued := issue(t, service, "alice", 300*time.Millisecond)

	_, release := relay.Hold(t, "hgetall")
	time.AfterFunc(300*time.Millisecond, release)
	assert.Equal(t, reason.Expired, refusalOf(t, service, issued.Access))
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
		forged := parsed(issued.Access)
		change(&forged)
		assert.Equal(t, reason.Unknown, refusalOf(t, service, forged.String()), part)
	}
	_, err := service.Check(t.Context(), []string{issued.Access})
	assert.Error(t, err, "the real one cannot be judged")
}

func TestASecretCanBeDroppedWithNoTokenLost(t *testing.T) {
	t.Parallel()
	_, s, before := start(t)
	older, jwt := login(t, before, refreshable()), login(t, before, asJWT(refreshable()))
	during := replica(t, s, "the next", secret)
	newer := login(t, during, refreshable())
	after := replica(t, s, "the next")

	for _, tokens := range []sessions.Tokens{older, jwt, newer} {
		assert.Equal(t, reason.None, refusalOf(t, during, tokens.Access))
		assert.Equal(t, reason.None, refusalOf(t, after, tokens.Access))
		assert.Equal(t, reason.None, refusalOf(t, during, refresh(t, after, tokens.Refresh).Access))
	}
	_, err := keyring.Open(t.Context(), s, []string{secret})
	assert.Error(t, err, "the dropped secret opens nothing")
}

func TestAReplicaThatHasYetToHearOfASecretStillRevokesByToken(t *testing.T) {
	t.Parallel()
	_, s, behind := start(t)
	ahead := replica(t, s, "the next", secret)
	first, second := issue(t, ahead, "alice", time.Hour), issue(t, ahead, "alice", time.Hour)
	_, err := revokes["token"](t.Context(), behind, first)
	require.NoError(t, err)
	require.NoError(t, behind.RevokeOwn(t.Context(), second.Access, "web"))
	for _, issued := range []sessions.Tokens{first, second} {
		assert.Equal(t, reason.Revoked, refusalOf(t, ahead, issued.Access))
	}
}

func TestWritingToRedisWithoutTheSecretMakesNoToken(t *testing.T) {
	t.Parallel()
	_, s, service := start(t)
	intruder := replica(t, storetest.Start(t).Open(t), "a guess")
	intruder.Store = s
	planted := issue(t, intruder, "alice", time.Hour)
	assert.Equal(t, reason.Unknown, refusalOf(t, service, planted.Access))
}

func TestRedisHoldsNoTokenNorWhatOneIsMadeOf(t *testing.T) {
	t.Parallel()
	r, _, service := start(t)
	first := login(t, service, refreshable())
	second := refresh(t, service, first.Refresh)
	code, _, err := service.NewCode(t.Context(), grant())
	require.NoError(t, err)

	stored := fmt.Sprint(r.Contents(t))
	require.Contains(t, stored, "alice")
	assert.NotContains(t, stored, secret)
	for _, text := range []string{first.Access, first.Refresh, second.Access, second.Refresh, code} {
		issued := parsed(text)
		for _, private := range []string{text[len(text)/2:], string(issued.Random[:]), string(issued.MAC[:])} {
			assert.NotContains(t, stored, private)
		}
	}
}

func TestKnowingASessionIDIsNotEnoughToRevokeByToken(t *testing.T) {
	t.Parallel()
	_, _, service := start(t)
	issued := issue(t, service, "alice", time.Hour)
	forged := token.Token{Session: issued.Session, Expiry: issued.AccessEnds.UnixMilli()}
	revocation, err := service.RevokeToken(t.Context(), forged, forged.String(), "")
	require.NoError(t, err)
	assert.Zero(t, *revocation.Count)
	require.NoError(t, service.RevokeOwn(t.Context(), forged.String(), "web"))
	assert.Equal(t, reason.None, refusalOf(t, service, issued.Access))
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
			if by != "client" && by != "all" {
				assert.Equal(t, &found, revocation.Count, by)
			}
			assert.Equal(t, reason.Revoked, refusalOf(t, service, issued.Access), "stored before the wait")
			require.NoError(t, revocation.Wait(t.Context()))
			assert.Greater(t, time.Since(started), lease, by)
		}
	}
}

func TestARevokeWaitsForTheLongestLeaseOfAnyReplica(t *testing.T) {
	t.Parallel()
	const longest = 9 * time.Second
	r, _, service := start(t)
	_, err := feed.New(r.Open(t), longest, slog.New(slog.DiscardHandler)).Sync(t.Context(), new(wire.SyncRequest))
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
	service := replica(t, relayed, secret)
	_, release := relay.Hold(t, "scan")
	time.AfterFunc(time.Second, release)

	page, err := service.ListClient(t.Context(), "rare", "", 100)
	require.NoError(t, err)
	assert.NotEmpty(t, page.Next)
}
