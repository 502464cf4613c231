//go:build embedded

package module

import (
	"context"
	_ "embed"
)

// Only a build that has just written this file sets the tag, so none embeds a stale one.
//
//go:embed built/tokengate.wasm
var embedded []byte

func load(context.Context) ([]byte, error) { return embedded, nil }
