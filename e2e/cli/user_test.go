// Package cli tests the admin's commands, as the built program.
package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

const (
	eventually = 30 * time.Second
	poll       = 10 * time.Millisecond
)

// user is an environment with no dev running.
type user struct {
	t     *testing.T
	env   []string
	stdin string
}

func newUser(t *testing.T, env ...string) user {
	t.Helper()
	return user{t: t, env: append([]string{"TOKENGATE_CACHE=" + t.TempDir()}, env...)}
}

// deploy returns a site and its admin.
func deploy(t *testing.T, args ...string) (*site.Site, user) {
	t.Helper()
	s := site.Start(t, stack.ServiceOptions{Args: args})
	return s, newUser(t, "TOKENGATE_URL="+s.Service.AdminURL(), "TOKENGATE_ADMIN_KEY="+s.Keys.Admin)
}

func (u user) with(env ...string) user {
	u.env = slices.Concat(u.env, env)
	return u
}

func (u user) piping(text string) user {
	u.stdin = text
	return u
}

// command takes words separated by spaces, and then whole arguments.
func (u user) command(words string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.t.Context(), 2*eventually)
	u.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, site.Binary, append(strings.Fields(words), args...)...)
	cmd.Env = u.env
	return cmd
}

type result struct {
	code           int
	stdout, stderr string
}

func (u user) run(words string, args ...string) result {
	cmd := u.command(words, args...)
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(u.stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		require.NoError(u.t, err)
	}
	return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// ok returns the output of a command that must succeed, with nothing on standard error.
func (u user) ok(words string, args ...string) string {
	u.t.Helper()
	r := u.run(words, args...)
	require.Equal(u.t, result{0, r.stdout, ""}, r, words)
	return r.stdout
}

// fails checks the exit code and the complaint, and that no result was printed.
func (u user) fails(code int, complaint, words string, args ...string) {
	u.t.Helper()
	r := u.run(words, args...)
	assert.Equal(u.t, result{code, "", r.stderr}, r, words)
	assert.Contains(u.t, r.stderr, complaint, words)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// screen is a command that runs on a pseudo-terminal.
type screen struct {
	t        *testing.T
	cmd      *exec.Cmd
	keyboard *os.File
	closed   chan struct{}

	mu    sync.Mutex
	shown bytes.Buffer
}

func (u user) atTerminal(words string) *screen {
	s := &screen{t: u.t, cmd: u.command(words), closed: make(chan struct{})}
	var err error
	s.keyboard, err = pty.Start(s.cmd)
	require.NoError(u.t, err)
	go func() {
		defer close(s.closed)
		defer s.keyboard.Close()
		_, _ = io.Copy(s, s.keyboard) // it ends in an error when the command does
	}()
	return s
}

func (s *screen) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shown.Write(text)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shown.String()
}

// answer types once a prompt shows, and returns the exit code.
func (s *screen) answer(prompt, keys string) int {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(t *assert.CollectT) { assert.Contains(t, s.String(), prompt) }, eventually, poll)
	_, err := s.keyboard.WriteString(keys)
	require.NoError(s.t, err)
	<-s.closed
	_ = s.cmd.Wait()
	return s.cmd.ProcessState.ExitCode()
}
