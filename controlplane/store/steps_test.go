package store_test

import (
	"bufio"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/shared/token"
)

// longestScript returns the most commands that one script ran during a job. That is
// what holds Redis, and unlike a time it does not depend on the machine.
func longestScript(t *testing.T, r *storetest.Redis, job func() error) (longest int) {
	t.Helper()
	monitor, err := new(net.Dialer).DialContext(t.Context(), "tcp", r.Server.Addr)
	require.NoError(t, err)
	defer monitor.Close()
	_, err = io.WriteString(monitor, "MONITOR\r\n")
	require.NoError(t, err)
	lines := bufio.NewScanner(monitor)
	lines.Buffer(nil, 1<<20)
	require.True(t, lines.Scan(), lines.Err())

	require.NoError(t, job())
	r.Must(t, "ECHO", "the end")
	for run := 0; !strings.HasSuffix(lines.Text(), `"the end"`); longest = max(longest, run) {
		require.True(t, lines.Scan(), lines.Err())
		if run++; !strings.Contains(lines.Text(), " lua] ") {
			run = 0
		}
	}
	return longest
}

func TestLoneServer_NoScriptVisitsAllOfALargeSubjectsSessions(t *testing.T) {
	t.Parallel()
	const sessions = 2000
	alice := token.TagOf("alice")
	for name, job := range map[string]func(*testing.T, *store.Store) error{
		"revoke all": func(t *testing.T, s *store.Store) error {
			t.Helper()
			_, err := s.RevokeSubject(t.Context(), alice, nil, time.Now())
			return err
		},
		"revoke some": func(t *testing.T, s *store.Store) error {
			t.Helper()
			_, err := s.RevokeMatching(t.Context(), alice, func(*store.Session) bool { return true }, time.Now())
			return err
		},
		"change": func(t *testing.T, s *store.Store) error {
			t.Helper()
			_, err := s.Rewrite(t.Context(), alice, func(claims *record.Claims) { claims.Plan = "pro" }, time.Now())
			return err
		},
		"kick": func(t *testing.T, s *store.Store) error {
			t.Helper()
			loginWithLimit(t, s, 1)
			return nil
		},
		"count after a cutoff": func(t *testing.T, s *store.Store) error {
			t.Helper()
			_, err := s.RevokeAll(t.Context())
			assert.Empty(t, list(t, s, "alice", 100, time.Now()))
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := storetest.Start(t)
			s := r.Open(t)
			logins(t, s, "alice", sessions)
			longest := longestScript(t, r, func() error { return job(t, s) })
			assert.Greater(t, longest, inlineSessions, "MONITOR shows no script's commands")
			assert.Less(t, longest, sessions/2)
		})
	}
}
