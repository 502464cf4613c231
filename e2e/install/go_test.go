package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
)

const (
	modulePath = "github.com/tokengate/tokengate"
	building   = "building the filter"
)

// sumOfMakeBuild returns what "generate module" must print, however the binary was made.
func sumOfMakeBuild(t *testing.T) string {
	t.Helper()
	return fmt.Sprintf("%x\n", sha256.Sum256(site.Read(t, site.Module)))
}

var export = []string{"generate", "module", "--output", "filter.wasm"}

// withModuleCache gives Go an empty module cache, so that the made-up release stays out of the real one.
func (s shell) withModuleCache() shell {
	s = s.with("GOMODCACHE=" + s.t.TempDir())
	s.t.Cleanup(func() { s.run("go", "clean", "-modcache") }) // its folders are read-only
	return s
}

func TestGoInstallFromAGitURLBuildsItsOwnFilter(t *testing.T) {
	sh := newShell(t)
	origin, bin := sh.clone(), t.TempDir()
	dependencies := "GOPROXY=file://" + sh.run("go", "env", "GOMODCACHE") + "/cache/download," + sh.run("go", "env", "GOPROXY")
	mirror := []string{
		dependencies, "GONOPROXY=github.com/tokengate", "GOSUMDB=off",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + origin + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + modulePath,
	}
	sh = sh.withModuleCache().with("GIT_ALLOW_PROTOCOL=file") // nothing can go to GitHub
	// The flags of "make build" let Go reuse what it has compiled.
	sh.with(mirror...).with("GOBIN="+bin, "CGO_ENABLED=0").run("go", "install", "-trimpath", modulePath+"/cmd/tokengate@"+release)
	binary := filepath.Join(bin, "tokengate")
	assert.Contains(t, sh.run(binary, "--version"), release)

	// Later, the mirror's settings are forgotten, and asking a checksum database would fail.
	sh = sh.with(dependencies, "GOSUMDB=must not ask", "GONOPROXY=none", "GONOSUMDB=none")
	noGo := sh.with("PATH=" + t.TempDir())
	assert.Contains(t, noGo.fail(binary, export...), "the go command is not on PATH")
	assert.Contains(t, sh.withModuleCache().with("GOPROXY=off").fail(binary, export...), "its source is out of reach")

	sh.in(origin).run("sh", "-c", "echo >>README.md && git commit -qam other && git tag -f "+release)
	assert.Contains(t, sh.withModuleCache().with(mirror...).fail(binary, export...), "is no longer the source that it was built from")

	sum, log, err := sh.with("GOFLAGS=-race -mod=vendor", "GOWORK=/absent/go.work").try(binary, export...)
	require.NoError(t, err, log)
	assert.Contains(t, log, building+" from "+modulePath+"@"+release)
	assert.Equal(t, sumOfMakeBuild(t), sum)

	sum, log, err = noGo.try(binary, export...)
	require.NoError(t, err, log)
	assert.Empty(t, log, "it is built once")
	assert.Equal(t, sumOfMakeBuild(t), sum)
	sh.requireGatewayWorks(binary)
}

func TestGoInstallInACloneBuildsTheFilterFromThatCommit(t *testing.T) {
	sh := newShell(t)
	clone, bin := sh.clone(), t.TempDir()
	stale := filepath.Join(clone, "filter/module/built/tokengate.wasm")
	require.NoError(t, os.WriteFile(stale, []byte("left by an earlier make build"), 0o600))
	sh.in(clone).with("GOBIN="+bin).run("go", "install", "-buildvcs=true", "./cmd/tokengate")
	binary := filepath.Join(bin, "tokengate")

	sum, log, err := sh.try(binary, export...)
	require.NoError(t, err, log)
	assert.Contains(t, log, building+" from "+clone)
	assert.Equal(t, sumOfMakeBuild(t), sum)

	sh.in(clone).run("git", "commit", "--allow-empty", "-m", "later")
	assert.Contains(t, sh.fail(binary, export...), "it was built at commit")
	require.NoError(t, os.RemoveAll(clone))
	message := sh.fail(binary, export...)
	assert.Contains(t, message, "is gone")
	assert.Contains(t, message, "make install")
}
