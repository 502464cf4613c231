package e2e

import (
	"net/http"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

func TestDevPrintsThreeCommandsThatWorkAndLeavesNothingBehind(t *testing.T) {
	s := newShell(t, "envoy", "redis-server", "curl")
	dev := s.startDev()
	commands := regexp.MustCompile(`(?m)^  \S.*$`).FindAllString(dev.Output(), -1)
	require.Len(t, commands, 3)

	output, err := s.run("/bin/sh", "-ec", strings.Join(append(commands, commands[1]), "\n"))
	require.NoError(t, err, output)
	assert.Regexp(t, `(?s)200 OK.*"x-auth-subject": \[\s*"alice".*Revoked 1 session.*401 Unauthorized.*"reason":"revoked"`, output)

	output, err = s.run("/bin/sh", "-ec", `"$0" issue --subject bob | "$0" revoke --token - --json; "$0" revoke --subject bob`, site.Binary)
	require.NoError(t, err, output)
	assert.Regexp(t, `(?s)"revoked": 1.*Found no live session`, output)

	output, err = s.run(site.Binary, "issue", "--subject", "bob", "--access-ttl", "soon")
	assert.Error(t, err)
	assert.Contains(t, output, `"access_ttl" must be a duration`)

	output, err = s.run(site.Binary, "revoke", "--subject", "alice", "--subject", "bob")
	assert.Error(t, err)
	assert.Contains(t, output, "give it once")

	misplaced := forge()
	output, err = s.run(site.Binary, "revoke", misplaced)
	assert.Error(t, err)
	assert.NotContains(t, output, misplaced)

	children := childrenOf(t, dev)
	require.NoError(t, dev.Signal(os.Interrupt))
	<-dev.Done()
	assert.NoError(t, dev.Err())
	for _, pid := range children {
		assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
	}
	left, err := os.ReadDir(s.tmp)
	require.NoError(t, err)
	assert.Empty(t, left)

	output, err = s.run(site.Binary, "issue", "--subject", "bob")
	assert.Error(t, err)
	assert.Contains(t, output, "tokengate dev")
}

func TestDevNamesItsProxyForTheConsole(t *testing.T) {
	s, gateway := newShell(t, "envoy", "redis-server"), site.FreeAddr(t)
	s.startDev("--gateway", gateway)
	contact := s.contact()
	roundTrip(t, http.MethodGet, "http://"+gateway, forge(), "", nil) // an idle worker reports nothing

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var seen admin.Activity
		roundTrip(t, http.MethodGet, contact.URL+"/v1/activity", contact.AdminKey, "", &seen)
		require.Len(c, seen.Workers, 1)
		assert.Equal(c, "dev", seen.Workers[0].Proxy)
	}, eventually, poll)
}

func TestDevEndsWhenAPartDies(t *testing.T) {
	dev := newShell(t, "envoy", "redis-server").startDev()
	require.NoError(t, syscall.Kill(childrenOf(t, dev)[0], syscall.SIGKILL))
	<-dev.Done()
	assert.Error(t, dev.Err())
	assert.Contains(t, dev.Output(), "stopped unexpectedly")
}

func TestDevNamesABusyPortAndAMissingProgram(t *testing.T) {
	busy := site.StartRedis(t, stack.RedisOptions{}).Addr
	output, err := newShell(t, "redis-server").run(site.Binary, site.DevArgs(t, busy)...)
	assert.Error(t, err)
	assert.Regexp(t, busy+`.*in use.*--gateway`, output)
	assert.Contains(t, output, "envoy is not on PATH")
}

func TestServeRefusesToStartUnsafely(t *testing.T) {
	output, err := newShell(t).run(site.Binary, "serve")
	assert.Error(t, err)
	for _, secret := range []string{"TOKENGATE_SECRET", "TOKENGATE_ADMIN_KEY", "TOKENGATE_FILTER_KEY"} {
		assert.Contains(t, output, secret+" is required")
	}

	evicting := site.StartRedis(t, stack.RedisOptions{Args: []string{"--maxmemory-policy", "volatile-lru"}})
	_, err = stack.StartService(t.Context(), stack.ServiceOptions{Binary: site.Binary, RedisURL: evicting.URL(), Keys: stack.NewKeys()})
	assert.ErrorContains(t, err, "maxmemory-policy noeviction")
}

func TestServeOutlivesItsTerminalUnderNohup(t *testing.T) {
	signal.Ignore(syscall.SIGHUP) // children inherit this, which is all that nohup does
	defer signal.Reset(syscall.SIGHUP)
	replica, err := stack.StartService(t.Context(), stack.ServiceOptions{
		Binary: site.Binary, RedisURL: site.StartRedis(t, stack.RedisOptions{}).URL(), Keys: stack.NewKeys(),
	})
	require.NoError(t, err)
	t.Cleanup(replica.Kill)

	require.NoError(t, replica.Signal(syscall.SIGHUP))
	time.Sleep(300 * time.Millisecond)
	assert.NoError(t, stack.AnswersOK(replica.AdminURL()+"/readyz")(t.Context()))
}
