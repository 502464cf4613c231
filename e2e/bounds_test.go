package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/shared/wire"
)

// memoryCap is what docs/bounds.md says to give a replica.
const memoryCap = 1 << 30

// capped is one replica that dies if it takes more memory than its cap.
type capped struct{ *fleet }

func TestBoundsHoldUnderAMemoryCap(t *testing.T) {
	c := capped{&fleet{t: t, keys: stack.NewKeys(), redis: site.StartRedis(t, stack.RedisOptions{})}}
	c.startAlone(stack.ServiceOptions{Binary: site.Binary})
	c.capMemory(t, memoryCap)

	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"every room overflows at once", c.testEveryRoom},
		{"full rooms keep out no sync and no revocation", c.testOtherRooms},
		{"bodies that would grow as they are decoded", c.testSwellingBodies},
		{"connections", c.testConnections},
		{"every room overflows while Redis is frozen", c.testFrozenRedis},
	} {
		require.True(t, t.Run(step.name, step.run), c.replicas[0].Output())
		c.requireService(t)
		peak := int(memoryOf(t, c.replicas[0].Process).VmHWM)
		t.Logf("peak after %q: %d MiB", step.name, peak>>20)
		assert.Less(t, peak, memoryCap)
	}

	t.Run("the control: a cap that is too low does end the replica", func(t *testing.T) {
		c.startAlone(stack.ServiceOptions{Binary: site.Binary})
		// The calls connect first, as the cap may end it at once. They grow when they are decoded.
		held, release := context.WithCancel(t.Context())
		c.surges(t)["check"].arrive(held, t)
		c.capMemory(t, 16<<20)
		release()
		require.Eventually(t, func() bool { return c.replicas[0].Err() != nil }, eventually, poll)
		assert.Regexp(t, "out of memory|cannot allocate memory|SIG[A-Z]+: ", c.replicas[0].Output()) // at times Go only crashes
	})
}

// surges each pass their room's limit on calls or on bytes. Together they offer more than the cap.
func (c capped) surges(t *testing.T) map[string]surge {
	t.Helper()
	replica := c.replicas[0]
	filter, public := "http://"+replica.FilterAddr, "http://"+replica.Options.Listen
	longest := marshalled(t, &wire.CheckRequest{Tokens: append(slices.Repeat([]string{strings.Repeat("t", 8<<10)}, wire.MaxBatch-1), c.login("alice"))})
	draws := marshalled(t, &wire.DrawRequest{
		Limits: []*wire.Limit{{Count: 1, PeriodMs: 1, Burst: 1}},
		Draws:  slices.Repeat([]*wire.Draw{{Key: bytes.Repeat([]byte("k"), wire.MaxDrawKey), Need: 1}}, wire.MaxBatch),
	})
	login := fmt.Appendf(nil, `{"subject": "bob"%*s`, 60<<10, "}")
	notice := []byte("logout_token=" + strings.Repeat("t", 15<<10))
	return map[string]surge{
		"sync":       {filter + wire.SyncPath, c.keys.Filter, marshalled(t, &wire.SyncRequest{Cursor: []byte("lost")}), 4400, 4096},
		"check":      {filter + wire.CheckPath, c.keys.Filter, longest, 600, 64 << 20 / len(longest)},
		"recheck":    {filter + wire.RecheckPath, c.keys.Filter, longest, 100, 32 << 20 / len(longest)},
		"draw":       {filter + wire.DrawPath, c.keys.Filter, draws, 800, 32 << 20 / len(draws)},
		"issue":      {replica.AdminURL() + "/v1/sessions", c.keys.Admin, login, 800, 32 << 20 / len(login)},
		"revocation": {replica.AdminURL() + "/v1/revocations", c.keys.Admin, []byte(`{"subject": "nobody"}`), 4400, 4096},
		"token":      {public + "/oauth2/token", "", []byte("grant_type=client_credentials&client_id=nobody&client_secret=wrong"), 4400, 4096},
		"notice":     {public + "/oauth2/backchannel-logout", "", notice, 1400, 16 << 20 / len(notice)},
	}
}

// overflow fills some rooms. It requires the calls that do not fit to be refused while the
// others are still held, runs meanwhile, and then lets those finish.
func overflow(t *testing.T, surges map[string]surge, meanwhile func()) map[string]map[string]int {
	t.Helper()
	held, release := context.WithCancel(t.Context())
	defer release()
	all := map[string]*arrived{}
	for name, surge := range surges {
		all[name] = surge.arrive(held, t)
	}
	for name, surge := range surges {
		require.Eventually(t, func() bool { return int(all[name].refused.Load()) >= surge.calls-surge.fit }, eventually, poll, name)
		assert.Less(t, int(all[name].refused.Load()), surge.calls-surge.fit/2, "%s: the room is far smaller than it should be", name)
	}
	meanwhile()
	release()
	results := map[string]map[string]int{}
	for name, a := range all {
		results[name] = a.result()
	}
	t.Log(results)
	return results
}

func (c capped) testEveryRoom(t *testing.T) {
	t.Helper()
	for _, got := range overflow(t, c.surges(t), func() { c.requireReady(t) }) {
		assertOnly(t, got, "20[01]", "40[01]", "429", "503 ")
	}
}

func (c capped) testFrozenRedis(t *testing.T) {
	t.Helper()
	surges := c.surges(t)
	delete(surges, "notice") // which is refused with no call to Redis
	require.NoError(t, c.redis.Signal(syscall.SIGSTOP))
	defer func() {
		require.NoError(t, c.redis.Signal(syscall.SIGCONT))
		time.Sleep(2 * time.Second) // the time allowed for recovery
	}()
	for _, got := range overflow(t, surges, func() {}) {
		assertOnly(t, got, "503 ")
	}
}

func (c capped) testOtherRooms(t *testing.T) {
	t.Helper()
	surges, victim := c.surges(t), c.login("victim")
	maps.DeleteFunc(surges, func(name string, _ surge) bool { return name == "sync" || name == "revocation" })
	overflow(t, surges, func() {
		// The rooms stay full meanwhile, so a second try excuses only a slow moment.
		require.Eventually(t, func() bool {
			cursor, _ := c.changesSince(nil)
			_, err := c.admin().Revoke(t.Context(), admin.RevokeRequest{Token: victim})
			return len(cursor) > 0 && err == nil
		}, 5*time.Second, poll)
	})
}

func (c capped) testSwellingBodies(t *testing.T) {
	t.Helper()
	surges := c.surges(t)
	for name, swelling := range map[string]struct{ body, refusal string }{
		"check": {strings.Repeat("\x1a\x00", 1<<20), "413"},
		"draw":  {strings.Repeat("\x12\x00", 160<<10), "413"},
		"token": {"grant_type=client_credentials&client_id=nobody" + strings.Repeat("&resource", 1000), "400"},
	} {
		surge := surges[name]
		surge.body, surge.calls = []byte(swelling.body), 30
		sent, done := context.WithCancel(t.Context())
		done()
		assert.Equal(t, map[string]int{swelling.refusal: surge.calls}, surge.arrive(sent, t).result(), name)
	}
}

func (c capped) testConnections(t *testing.T) {
	t.Helper()
	const limit = 10_000
	var files syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files))
	require.Greater(t, files.Max, uint64(limit+1000), "raise the limit on open files, with ulimit -n")
	for _, address := range []string{c.replicas[0].Options.Listen, c.replicas[0].Options.AdminListen} {
		t.Run(address, func(t *testing.T) {
			open := 0
			for open <= limit && isServed(t, address) {
				open++
			}
			assert.InDelta(t, limit-50, open, 50, "this test has a few other connections")
			cursor, _ := c.changesSince(nil)
			assert.NotEmpty(t, cursor, "filters are still served")
		})
	}
	assert.Contains(t, c.replicas[0].Output(), "too many connections")
}

// isServed makes a call on a new connection, which stays open until the test ends.
func isServed(t *testing.T, address string) bool {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.(*net.TCPConn).SetLinger(0)) // or its port would be lost to other tests for a minute
	require.NoError(t, conn.SetDeadline(time.Now().Add(eventually)))
	if _, err = io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: tokengate\r\n\r\n"); err == nil {
		_, err = conn.Read(make([]byte, 512))
	}
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded, "it was neither served nor closed")
	return err == nil
}

func (c capped) requireReady(t *testing.T) {
	t.Helper()
	ready := stack.AnswersOK(c.replicas[0].AdminURL() + "/readyz")
	require.Eventually(t, func() bool { return ready(t.Context()) == nil }, eventually, poll)
}

func (c capped) requireService(t *testing.T) {
	t.Helper()
	c.requireReady(t)
	issued := c.issue(&admin.IssueRequest{Subject: "carol", RefreshTTL: "1h"})
	token := c.refreshAs(t, "", issued.RefreshToken).AccessToken
	require.Equal(t, "carol", c.said(token))
	c.callAdmin(t, http.MethodPost, "/v1/revocations", `{"subject": "carol"}`, nil)
	require.Equal(t, "revoked", c.said(token))
}

// capMemory limits the replica's writable mappings, which is where Go keeps its heap and stacks.
func (c capped) capMemory(t *testing.T, bytes int) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "prlimit", "--pid", strconv.Itoa(c.replicas[0].Pid()), "--data="+strconv.Itoa(bytes)).CombinedOutput()
	require.NoError(t, err, "%s", output)
}
