//go:build dist

package install

import (
	"bytes"
	"debug/buildinfo"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/e2e/site"
)

// Run "make dist" first, as "make test-dist" does.
func TestDistHasEachPlatformWithTheFilterInside(t *testing.T) {
	sh, wasm := newShell(t), site.Read(t, site.Module)
	checked := sh.in(site.Path("dist")).run("sha256sum", "--check", "--strict", "SHA256SUMS")

	for _, platform := range []string{"linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64"} {
		archives, err := filepath.Glob(site.Path("dist/tokengate-*-" + platform + ".tar.gz"))
		require.NoError(t, err)
		require.Len(t, archives, 1, platform)
		name := filepath.Base(archives[0])
		assert.Contains(t, checked, name)

		sh.run("tar", "-xzf", archives[0])
		binary := filepath.Join(sh.dir, strings.TrimSuffix(name, ".tar.gz"), "tokengate")
		assert.True(t, bytes.Contains(site.Read(t, binary), wasm), "the filter is inside "+name)
		info, err := buildinfo.ReadFile(binary)
		require.NoError(t, err)
		goos, goarch, _ := strings.Cut(platform, "-")
		assert.Subset(t, info.Settings, []debug.BuildSetting{{Key: "GOOS", Value: goos}, {Key: "GOARCH", Value: goarch}, {Key: "CGO_ENABLED", Value: "0"}})

		if goos == runtime.GOOS && goarch == runtime.GOARCH {
			sh.requireGatewayWorks(binary)
		}
	}
}
