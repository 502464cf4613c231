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
)

const filterPackage = "github.com/tokengate/tokengate/cmd/tokengate-filter"

// Build compiles, checks and patches the filter. It needs the go command, and dir
// may be any folder of the repository.
func Build(ctx context.Context, dir string) ([]byte, error) {
	wasm, err := build(ctx, dir, filterPackage)
	if err != nil {
		return nil, err
	}
	return wasm, routeCallbacks(wasm)
}

func build(ctx context.Context, dir, mainPackage string) ([]byte, error) {
	wasm, err := goBuild(ctx, dir, mainPackage)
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

func goBuild(ctx context.Context, dir, mainPackage string) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "tokengate-filter-")
	if err != nil {
		return nil, fmt.Errorf("build %s: %w", mainPackage, err)
	}
	defer os.RemoveAll(scratch)
	output := filepath.Join(scratch, "filter.wasm")

	cmd := exec.CommandContext(ctx, "go", "build",
		"-buildmode=c-shared", "-trimpath", "-ldflags=-s -w", "-o", output, mainPackage)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	if log, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build %s: %w\n%s", mainPackage, err, log)
	}
	return os.ReadFile(output)
}
