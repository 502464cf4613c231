// Package module gives a tokengate binary the filter's Wasm module of its own version.
// "make build" embeds it, with the build tag "embedded". A binary from a plain
// "go install" or "go run" builds it from source instead, when it is first needed.
package module

import "context"

// Load returns the filter's Wasm module, which the caller must not change.
func Load(ctx context.Context) ([]byte, error) { return load(ctx) }
