package controlplane_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/internal/stack"
)

// snapshotted is a Redis that restarts from its last SAVE.
type snapshotted struct {
	*storetest.Redis
	dir string
}

func startSnapshotted(t *testing.T) snapshotted {
	t.Helper()
	dir := t.TempDir()
	return snapshotted{storetest.Start(t, "--dir", dir), dir}
}

func (s snapshotted) goBack(t *testing.T) {
	t.Helper()
	s.Server.Kill()
	restarted, err := stack.StartRedis(t.Context(), stack.RedisOptions{Addr: s.Server.Addr, Args: []string{"--dir", s.dir}})
	require.NoError(t, err)
	t.Cleanup(restarted.Kill)
	s.Server = restarted
}

// seldomFollowing keeps a replica from reading the log before a test's first call does.
func seldomFollowing(r *replica) { r.Lease = 2 * time.Second }

func TestAReplicaAdmitsNoTokenThatItSawRevokedWhenRedisGoesBack(t *testing.T) {
	t.Parallel()
	const alice = `{"subject": "alice", "client_id": "web", "device": "phone", "roles": ["admin"], "refresh_ttl": "1h"}`
	revoking := func(target string) func(*testing.T, *replica, string) {
		return func(t *testing.T, r *replica, _ string) { t.Helper(); r.revoke(t, `{"wait": false, `+target+`}`) }
	}
	for name, revoke := range map[string]func(t *testing.T, r *replica, token string){
		"token":   func(t *testing.T, r *replica, token string) { t.Helper(); revoking(`"token": "`+token+`"`)(t, r, "") },
		"subject": revoking(`"subject": "alice"`),
		"device":  revoking(`"subject": "alice", "device": "phone"`),
		"client":  revoking(`"client_id": "web"`),
		"all":     revoking(`"all": true`),
		"kick": func(t *testing.T, r *replica, _ string) {
			t.Helper()
			r.issue(t, `{"subject": "alice", "max_sessions": 1}`)
		},
		"change": func(t *testing.T, r *replica, _ string) {
			t.Helper()
			require.Equal(t, http.StatusOK, r.admin(t, "PATCH /v1/sessions?subject=alice", `{"roles": []}`).StatusCode)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redis := startSnapshotted(t)
			f := startFleetOn(t, redis.Redis, seldomFollowing)
			revoker, witness := f.replicas[0], f.replicas[1]
			var tokens []string
			for range 30 { // some spill
				tokens = append(tokens, revoker.issue(t, alice).AccessToken)
			}
			bystander := revoker.issue(t, `{"subject": "bob"}`).AccessToken
			redis.Must(t, "SAVE")
			if name == "token" {
				tokens = tokens[:1]
			}
			revoke(t, revoker, tokens[0])
			witness.sync(t, nil, nil)
			require.NoError(t, revoker.stop())

			for range 2 { // what was written back is remembered too
				redis.goBack(t)
				for _, token := range tokens {
					assert.Equal(t, "revoked", witness.standing(t, token))
				}
				assert.Equal(t, name != "all", witness.standing(t, bystander) == "live")
				assert.Equal(t, "live", witness.standing(t, witness.issue(t, alice).AccessToken))
			}
			assert.Contains(t, witness.log.String(), "written back")
		})
	}
}

func TestRevokedOutsideTokensStayRevokedWhenRedisRestartsEmpty(t *testing.T) {
	t.Parallel()
	redis, idp := startSnapshotted(t), providertest.New(t)
	f := startFleetOn(t, redis.Redis, seldomFollowing, idp.Config("corp"))
	byToken, bySubject, bystander := idp.JWT(claims{"sub": "carol"}), idp.JWT(claims{"sub": "alice"}), idp.JWT(claims{"sub": "bob"})
	f.expect(t, "live", byToken, bySubject, bystander)
	f.revoke(t, `{"wait": false, "token": "`+byToken+`"}`)
	f.revoke(t, `{"issuer": "corp", "subject": "alice"}`)

	redis.goBack(t)
	f.expect(t, "revoked!", byToken, bySubject)
	f.expect(t, "live", bystander)
}

func TestWritingBackEndsNothingThatCameLater(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*testing.T, snapshotted){
		"the logs": func(t *testing.T, redis snapshotted) {
			t.Helper()
			for key := range redis.Contents(t, "log") {
				redis.Must(t, "DEL", key)
			}
		},
		"nothing": func(t *testing.T, redis snapshotted) { t.Helper(); redis.Must(t, "SAVE"); redis.goBack(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redis := startSnapshotted(t)
			r := configureOn(t, redis.Redis).run(t)
			const alice = `{"subject": "alice", "client_id": "web", "roles": ["a"]}`
			r.revoke(t, `{"all": true}`)
			r.revoke(t, `{"client_id": "web"}`)
			spared := r.issue(t, alice)
			r.revoke(t, `{"subject": "alice", "except_session_id": "`+spared.SessionID+`"}`)
			later := r.issue(t, alice)
			for _, roles := range []string{`["b"]`, `["a"]`} {
				require.Equal(t, http.StatusOK, r.admin(t, "PATCH /v1/sessions?subject=alice", `{"roles": `+roles+`}`).StatusCode)
			}
			r.sync(t, nil, nil)

			lose(t, redis)
			await(t, func() bool { return r.probe(t, "/readyz") == http.StatusOK })
			assert.Equal(t, "live", r.standing(t, spared.AccessToken))
			assert.Equal(t, "live", r.standing(t, later.AccessToken))
		})
	}
}

// A new replica remembers nothing, and logs in at once. The other then writes its cutoff back.
func TestALoginBeforeTheWriteBackOutlivesIt(t *testing.T) {
	t.Parallel()
	redis := startSnapshotted(t)
	witness := configureOn(t, redis.Redis)
	relayed, relay := redis.Relayed(t)
	witness.Store = relayed
	witness.run(t)
	redis.Must(t, "SAVE")
	for range 5 {
		witness.issue(t, `{"subject": "alice"}`)
	}
	witness.revoke(t, `{"all": true}`)
	witness.sync(t, nil, nil)

	held, release := relay.Hold(t, "xrevrange")
	<-held
	redis.goBack(t)
	token := configureOn(t, redis.Redis).run(t).issue(t, `{"subject": "alice"}`).AccessToken
	release()
	await(t, func() bool { return witness.probe(t, "/readyz") == http.StatusOK })
	assert.Equal(t, "live", witness.standing(t, token))
	assert.Contains(t, witness.log.String(), "written back")
}
