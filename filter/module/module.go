// Package module carries the filter's Wasm module inside the tokengate binary.
// Package compile builds it, and is separate so that its dependencies do not ship.
package module

import (
	"embed"
	"errors"
)

// The folder is embedded rather than the file, so that a fresh clone compiles.
//
//go:embed all:built
var built embed.FS

// ErrNotBuilt means that this binary was compiled before the filter was.
var ErrNotBuilt = errors.New(`the Wasm filter is not embedded in this binary: run "make build"`)

// Embedded returns the filter's Wasm module, or [ErrNotBuilt].
func Embedded() ([]byte, error) {
	wasm, err := built.ReadFile("built/tokengate.wasm")
	if err != nil {
		return nil, ErrNotBuilt
	}
	return wasm, nil
}
