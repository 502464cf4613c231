//go:build !embedded

package module

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"

	"golang.org/x/sync/semaphore"

	"github.com/tokengate/tokengate/filter/module/compile"
	"github.com/tokengate/tokengate/internal/stack"
)

// isolated keeps out what the user has set for other projects, such as -race or a
// workspace. GOFLAGS is not empty, or the value from "go env -w" would stand.
var isolated = []string{"GOWORK=off", "GO111MODULE=on", "GOFLAGS=-trimpath"}

var (
	loading = semaphore.NewWeighted(1)
	loaded  []byte
)

func load(ctx context.Context) (wasm []byte, err error) {
	if err := loading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer loading.Release(1)
	if loaded != nil {
		return loaded, nil
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = new(debug.BuildInfo)
	}
	if release := ownRelease(info); release != nil {
		wasm, err = fromRelease(ctx, release)
	} else {
		wasm, err = fromClone(ctx, info)
	}
	if err != nil {
		return nil, fmt.Errorf("this binary has no filter inside, and cannot build one: %w\n"+
			`"make install" in tokengate's source gives a binary with the filter inside`, err)
	}
	loaded = wasm
	return wasm, nil
}

func fromRelease(ctx context.Context, release *debug.Module) ([]byte, error) {
	path, cacheErr := cachePath(release)
	if wasm, err := os.ReadFile(path); cacheErr == nil && err == nil {
		return wasm, nil
	}
	if err := begin(release.Path + "@" + release.Version); err != nil {
		return nil, err
	}
	dir, err := download(ctx, release)
	if err != nil {
		return nil, err
	}
	wasm, err := compile.Build(ctx, dir, isolated...)
	if err != nil {
		return nil, err
	}
	if cacheErr == nil {
		cacheErr = keep(path, wasm)
	}
	if cacheErr != nil {
		fmt.Fprintln(os.Stderr, "tokengate: the filter is built but not kept (TOKENGATE_CACHE chooses the folder):", cacheErr)
	}
	return wasm, nil
}

// fromClone keeps nothing, as a clone's files can change.
func fromClone(ctx context.Context, info *debug.BuildInfo) ([]byte, error) {
	dir, err := ownClone(ctx, info)
	if err != nil {
		return nil, err
	}
	if err := begin(dir); err != nil {
		return nil, err
	}
	return compile.Build(ctx, dir, isolated...)
}

func begin(source string) error {
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("the go command is not on PATH")
	}
	fmt.Fprintf(os.Stderr, "tokengate: building the filter from %s; the first time can take a minute\n", source)
	return nil
}

// cachePath depends on the checksum, as two forks may use one version number.
func cachePath(release *debug.Module) (string, error) {
	cache, err := stack.CacheDir()
	sum := sha256.Sum256([]byte(release.Sum))
	return filepath.Join(cache, "filters", fmt.Sprintf("%s-%x.wasm", release.Version, sum[:8])), err
}

// keep renames the file into place, so that no other process reads half of it.
func keep(path string, wasm []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(wasm)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
