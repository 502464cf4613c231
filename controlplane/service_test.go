package controlplane_test

import (
	"log/slog"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane"
	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/shared/wire"
)

func (r *replica) probe(t *testing.T, path string) (status int) {
	t.Helper()
	return r.call(t, r.AdminListen, "GET "+path, "", "").StatusCode
}

func (a answer) requireStoreDown(t *testing.T) (detail string) {
	t.Helper()
	p := a.problem(t, http.StatusServiceUnavailable)
	assert.Equal(t, "store_down", p.Reason)
	assert.Equal(t, "store_down", a.Header.Get(wire.ReasonHeader))
	assert.NotEmpty(t, a.Header.Get("Retry-After"))
	return p.Detail
}

func TestWithRedisDownCallsGet503AndTheReplicaIsAliveButNotReady(t *testing.T) {
	t.Parallel()
	r := start(t)
	issued := r.issue(t, `{"subject": "alice"}`)
	require.Equal(t, http.StatusOK, r.probe(t, "/readyz"))
	r.redis.Server.Kill()

	r.admin(t, "POST /v1/sessions", `{"subject": "alice"}`).requireStoreDown(t)
	r.admin(t, "POST /v1/revocations", `{"subject": "alice"}`).requireStoreDown(t)
	r.admin(t, "GET /v1/sessions?subject=alice", "").requireStoreDown(t)
	r.admin(t, "GET /v1/sessions?client_id=web", "").requireStoreDown(t)
	r.filter(t, wire.SyncPath, "").requireStoreDown(t)
	r.filter(t, wire.CheckPath, checkOf(t, issued.AccessToken)).requireStoreDown(t)
	assert.Equal(t, http.StatusOK, r.probe(t, "/healthz"))
	assert.Equal(t, http.StatusServiceUnavailable, r.probe(t, "/readyz"))

	restarted, err := stack.StartRedis(t.Context(), stack.RedisOptions{Addr: r.redis.Server.Addr})
	require.NoError(t, err)
	defer restarted.Kill()
	await(t, func() bool { return r.probe(t, "/readyz") == http.StatusOK })
	assert.Positive(t, r.sync(t, nil, nil).LeaseMs)
}

func TestASilentRedisIsAnOutageToo(t *testing.T) {
	t.Parallel()
	r := start(t)
	issued := r.issue(t, `{"subject": "alice"}`)
	require.NoError(t, r.redis.Server.Signal(syscall.SIGSTOP))
	r.filter(t, wire.SyncPath, "").requireStoreDown(t)
	r.filter(t, wire.CheckPath, checkOf(t, issued.AccessToken)).requireStoreDown(t)

	require.NoError(t, r.redis.Server.Signal(syscall.SIGCONT))
	assert.NotNil(t, r.check(t, issued.AccessToken).Live)
}

func TestAFullRedisIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.redis.Must(t, "CONFIG", "SET", "maxmemory", 1)
	assert.Contains(t, r.admin(t, "POST /v1/sessions", `{"subject": "alice"}`).requireStoreDown(t), "out of memory")
	assert.Equal(t, http.StatusOK, r.probe(t, "/readyz"), "it must stay in service, to check and revoke")
}

func TestShuttingDownLetsAWaitingRevokeFinish(t *testing.T) {
	t.Parallel()
	r := configure(t)
	r.Lease = 500 * time.Millisecond
	r.run(t)
	issued := r.issue(t, `{"subject": "alice"}`)

	started, revoked := time.Now(), make(chan error, 1)
	go func() {
		_, err := r.client().Revoke(t.Context(), admin.RevokeRequest{Subject: "alice"})
		revoked <- err
	}()
	await(t, func() bool { return r.check(t, issued.AccessToken).Live == nil })
	require.NoError(t, r.stop())
	assert.Greater(t, time.Since(started), r.Lease)
	assert.NoError(t, <-revoked)
}

func TestABusyPortIsNamedAndTheOthersAreLetGo(t *testing.T) {
	t.Parallel()
	r := configure(t)
	r.FilterListen = r.redis.Server.Addr
	_, err := controlplane.Start(t.Context(), &r.Settings, slog.Default())
	assert.ErrorContains(t, err, "--filter-listen")
	assert.ErrorIs(t, err, syscall.EADDRINUSE)
	// A program being started just now may hold a copy of the socket for a moment.
	await(t, func() bool { return stack.CheckFree(r.AdminListen) == nil })
}

func TestAReadOnlyRedisIsNotReady(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.redis.Must(t, "CONFIG", "SET", "min-replicas-to-write", 1)
	await(t, func() bool { return r.probe(t, "/readyz") == http.StatusServiceUnavailable })
}

func TestASubjectThatNoSessionCanHaveIsRefusedEverywhere(t *testing.T) {
	t.Parallel()
	r := start(t)
	for _, a := range []answer{
		r.admin(t, "POST /v1/revocations", `{"subject": "bob\r"}`),
		r.admin(t, "POST /v1/revocations", `{"subject": " "}`),
		r.admin(t, "GET /v1/sessions?subject=bob%0D", ""),
	} {
		assert.Equal(t, "subject", a.problem(t, http.StatusBadRequest).Field)
	}
}

func TestAnUnconfirmedRevocationIsLoggedWithItsTarget(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.redis.Server.Kill()
	r.admin(t, "POST /v1/revocations", `{"subject": "alice"}`).requireStoreDown(t)
	assert.Regexp(t, `may or may not have been stored.*alice`, r.log.String())
}
