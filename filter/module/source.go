//go:build !embedded

package module

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
)

const ownPath = "github.com/tokengate/tokengate"

// ownRelease returns the downloaded version that this binary was built from, or nil
// if it was built from a clone.
func ownRelease(info *debug.BuildInfo) *debug.Module {
	for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if source := cmp.Or(module.Replace, module); module.Path == ownPath && source.Sum != "" {
			return source
		}
	}
	return nil
}

// download returns the folder of a release's source, which "go install" has usually
// left in Go's module cache.
func download(ctx context.Context, release *debug.Module) (dir string, err error) {
	empty, err := os.MkdirTemp("", "tokengate-")
	if err != nil {
		return "", err
	}
	defer os.Remove(empty)

	name := release.Path + "@" + release.Version
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", "mod", "download", "-json", name)
	cmd.Dir, cmd.Stderr = empty, &stderr // outside any module, whose go.sum might be changed
	// The binary's own checksum stands in for the public database, which lacks private modules.
	cmd.Env = append(append(cmd.Environ(), isolated...), "GONOSUMDB="+release.Path)
	output, err := cmd.Output()

	var found struct{ Dir, Sum, Error string }
	if err = cmp.Or(err, json.Unmarshal(output, &found)); err != nil {
		cause := strings.TrimSpace(cmp.Or(found.Error, stderr.String(), err.Error()))
		return "", fmt.Errorf(`its source is out of reach (use the GOPRIVATE, GOPROXY and Git settings of its "go install"): %s`, cause)
	}
	if found.Sum != release.Sum {
		return "", fmt.Errorf("%s is no longer the source that it was built from: the checksum was %s, and is %s", name, release.Sum, found.Sum)
	}
	return found.Dir, nil
}

// ownClone returns the folder that this binary was built in.
func ownClone(ctx context.Context, info *debug.BuildInfo) (string, error) {
	_, here, _, _ := runtime.Caller(0)
	if !filepath.IsAbs(here) {
		return "", errors.New("it was built in a clone with -trimpath, which leaves out where")
	}
	dir := filepath.Join(here, "..", "..", "..")
	if _, err := os.Stat(here); err != nil {
		return "", fmt.Errorf("the clone that it was built in, %s, is gone", dir)
	}
	for _, setting := range info.Settings {
		if setting.Key != "vcs.revision" || info.Main.Path != ownPath {
			continue
		}
		head, err := exec.CommandContext(ctx, "git", "-C", dir, "rev-parse", "HEAD").Output()
		if err != nil || strings.TrimSpace(string(head)) != setting.Value {
			return "", fmt.Errorf("it was built at commit %.12s, and Git does not find %s at that commit", setting.Value, dir)
		}
	}
	return dir, nil
}
