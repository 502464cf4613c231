// Package install tests the ways to get tokengate and its filter, away from the checkout.
package install

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

// A shell runs commands in a folder, with variables beside the test's own.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T) shell {
	t.Helper()
	return shell{t: t, dir: t.TempDir()}.with(
		"TOKENGATE_CACHE="+t.TempDir(), "TOKENGATE_URL=", "TOKENGATE_ADMIN_KEY=", "TOKENGATE_ADMIN_KEY_FILE=",
		"MAKEFLAGS=", "DESTDIR=", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.test", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.test")
}

func (s shell) with(env ...string) shell { return shell{s.t, s.dir, slices.Concat(s.env, env)} }
func (s shell) in(dir string) shell      { return shell{s.t, dir, s.env} }

func (s shell) try(program string, args ...string) (stdout, stderr string, err error) {
	var out, log bytes.Buffer
	cmd := exec.CommandContext(context.WithoutCancel(s.t.Context()), program, args...) // clean-ups run commands too
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, &out, &log
	cmd.Env = append(cmd.Environ(), s.env...)
	err = cmd.Run()
	return out.String(), log.String(), err
}

// run returns the standard output of a command that must succeed, without the last newline.
func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	stdout, stderr, err := s.try(program, args...)
	require.NoError(s.t, err, "%s %q: %s", program, args, stderr)
	return strings.TrimSuffix(stdout, "\n")
}

// fail returns the standard error of a command that must fail.
func (s shell) fail(program string, args ...string) string {
	s.t.Helper()
	_, stderr, err := s.try(program, args...)
	require.Error(s.t, err, "%s %q", program, args)
	return stderr
}

// clone returns a Git repository whose one commit is the working tree, tagged with release.
func (s shell) clone() string {
	s.t.Helper()
	dir := s.t.TempDir()
	files := s.in(site.Path(".")).run("git", "-c", "safe.directory=*", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	for name := range strings.FieldsFuncSeq(files, func(r rune) bool { return r == 0 }) {
		content, err := os.ReadFile(site.Path(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // deleted since the last commit
		}
		path := filepath.Join(dir, name)
		require.NoError(s.t, errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o700)))
	}
	s.in(dir).run("sh", "-c", "git init -q && git add . && git commit -qm release && git tag "+release)
	return dir
}

const release = "v0.9.9"

// requireGatewayWorks follows the README on a machine that has Envoy and Redis, but not Go.
func (s shell) requireGatewayWorks(binary string) {
	s.t.Helper()
	s = s.with("PATH=" + site.PathWith(s.t, "envoy", "redis-server", "bash", "sh", "env"))
	gateway := site.FreeAddr(s.t)
	dev, err := stack.Start(s.t.Context(), stack.Command{Program: binary, Args: site.DevArgs(s.t, gateway), Env: s.env, Files: map[string][]byte{"elsewhere": nil}})
	require.NoError(s.t, err)
	defer dev.Stop()
	settled := func() bool { return strings.Contains(dev.Output(), "tokengate is running") || dev.Err() != nil }
	require.Eventually(s.t, settled, 2*time.Minute, 20*time.Millisecond)
	require.NoError(s.t, dev.Err(), dev.Output())

	token := s.run(binary, "issue", "--subject", "alice")
	s.awaitStatus("http://"+gateway, token, http.StatusOK)
	s.run(binary, "revoke", "--token", token)
	s.awaitStatus("http://"+gateway, token, http.StatusUnauthorized)
}

// awaitStatus passes over the 503 of a machine too busy to answer, and nothing else.
func (s shell) awaitStatus(url, token string, want int) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, url, http.NoBody)
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	status := http.StatusServiceUnavailable
	for deadline := time.Now().Add(30 * time.Second); status == http.StatusServiceUnavailable && time.Now().Before(deadline); {
		response, err := http.DefaultTransport.RoundTrip(request)
		require.NoError(s.t, err)
		require.NoError(s.t, response.Body.Close())
		status = response.StatusCode
	}
	require.Equal(s.t, want, status)
}
