package install

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
)

func TestMakeInstallGivesABinaryThatNeedsNoCheckout(t *testing.T) {
	sh := newShell(t)
	clone, prefix := sh.clone(), filepath.Join(t.TempDir(), "my programs")
	sh.in(clone).run("make", "install", "PREFIX="+prefix)

	// "-o build" spares building again.
	sh.in(clone).run("make", "-o", "build", "install", "DESTDIR="+sh.dir, "PREFIX=/usr")
	assert.FileExists(t, filepath.Join(sh.dir, "usr/bin/tokengate"))
	sh.in(clone).with("HOME="+sh.dir).run("make", "-o", "build", "install", "PREFIX=~/opt")
	assert.FileExists(t, filepath.Join(sh.dir, "opt/bin/tokengate"))
	sh.in(clone).with("HOME="+sh.dir).run("env", "-u", "PREFIX", "make", "-o", "build", "install")
	assert.FileExists(t, filepath.Join(sh.dir, ".local/bin/tokengate"))

	require.NoError(t, os.RemoveAll(clone))
	binary := filepath.Join(prefix, "bin", "tokengate")
	assert.Contains(t, sh.run(binary, "--version"), release)
	sh.requireGatewayWorks(binary)
}

func TestDevSaysWhereEnvoyAndRedisComeFrom(t *testing.T) {
	args := site.DevArgs(t, site.FreeAddr(t))
	message := newShell(t).with("PATH="+t.TempDir()).fail(site.Binary, args...)
	assert.Contains(t, message, "https://www.envoyproxy.io/")
	assert.Contains(t, message, "apt install redis-server")
}
