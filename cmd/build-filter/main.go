// Command build-filter builds the filter's Wasm module and writes it to a file.
// Run it from inside the repository.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/tokengate/tokengate/filter/module/compile"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: build-filter OUTPUT.wasm")
		os.Exit(2)
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "build-filter:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, output string) error {
	wasm, err := compile.Build(ctx, ".")
	if err != nil {
		return err
	}
	return os.WriteFile(output, wasm, 0o644) //nolint:gosec // Envoy may run as another user, and the module is no secret.
}
