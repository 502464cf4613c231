// Package compile builds the filter into a Wasm module that is safe on Envoy 1.33
// and later. A plain go build is not: it may import functions that Envoy lacks, and
// its runtime makes one call that kills the VM before Envoy 1.39.
package compile

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const filterPackage = "github.com/tokengate/tokengate/cmd/tokengate-filter"

// Build compiles, checks and patches the filter. It needs the go command, and dir
// may be any folder of the repository. The go command gets env beside this process's
// variables. The same source and Go version give the same bytes, wherever they lie.
func Build(ctx context.Context, dir string, env ...string) ([]byte, error) {
	wasm, err := build(ctx, dir, filterPackage, env...)
	if err != nil {
		return nil, err
	}
	return wasm, routeCallbacks(wasm)
}

func build(ctx context.Context, dir, mainPackage string, env ...string) ([]byte, error) {
	wasm, err := goBuild(ctx, dir, mainPackage, env...)
	if err != nil {
		return nil, err
	}
	imports, err := readImports(ctx, wasm)
	if err != nil {
		return nil, err
	}
	if err := checkImports(imports); err != nil {
		return nil, err
	}
	return removePoll(wasm, imports)
}

func goBuild(ctx context.Context, dir, mainPackage string, env ...string) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "tokengate-filter-")
	if err != nil {
		return nil, fmt.Errorf("build %s: %w", mainPackage, err)
	}
	defer os.RemoveAll(scratch)
	output := filepath.Join(scratch, "filter.wasm")

	cmd := exec.CommandContext(ctx, "go", "build",
		"-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", output, mainPackage)
	cmd.Dir = dir
	cmd.Env = slices.Concat(cmd.Environ(), env, []string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0"})
	if log, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build %s: %w\n%s", mainPackage, err, log)
	}
	return os.ReadFile(output)
}
