package e2e

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/dev"
	"github.com/tokengate/tokengate/internal/stack"
)

// shell is a user's environment with nothing set up, and a cache of its own.
type shell struct {
	t         *testing.T
	home, tmp string
	env       []string
}

func newShell(t *testing.T, programs ...string) *shell {
	t.Helper()
	s := &shell{t: t, home: t.TempDir(), tmp: t.TempDir()}
	s.env = []string{"TOKENGATE_CACHE=" + s.home, "TMPDIR=" + s.tmp, "PATH=" + site.PathWith(t, programs...)}
	return s
}

func (s *shell) run(program string, args ...string) (string, error) {
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Env = s.env
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (s *shell) startDev(flags ...string) *stack.Process {
	args := append(site.DevArgs(s.t, site.FreeAddr(s.t)), flags...)
	dev, err := stack.Start(s.t.Context(), stack.Command{Program: site.Binary, Args: args, Env: s.env})
	require.NoError(s.t, err)
	s.t.Cleanup(dev.Stop)
	require.EventuallyWithT(s.t, func(t *assert.CollectT) { assert.Contains(t, dev.Output(), "call the gateway again") }, eventually, poll)
	return dev
}

func (s *shell) contact() (contact dev.Contact) {
	require.NoError(s.t, json.Unmarshal(site.Read(s.t, filepath.Join(s.home, "dev.json")), &contact))
	return contact
}
