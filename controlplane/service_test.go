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
)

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

// A proxy that has yet to see the last replica come back has only this one to call.
func TestAStoppingReplicaFailsItsProbesAndServesOnForAWhile(t *testing.T) {
	t.Parallel()
	r := start(t)
	issued := r.issue(t, `{"subject": "alice"}`)
	probe := func() int { return r.call(t, r.FilterListen, "GET /readyz", "", "").StatusCode }
	require.Equal(t, http.StatusOK, probe())

	stopped := make(chan error, 1)
	go func() { stopped <- r.stop() }()
	await(t, func() bool { return probe() == http.StatusServiceUnavailable })
	assert.NotNil(t, r.check(t, issued.AccessToken).Live)
	assert.NoError(t, <-stopped)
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
