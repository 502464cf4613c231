//go:build wasm

// Command tokengate-filter is the Wasm module that Envoy loads. Build it with
// cmd/build-filter: a plain go build leaves a crash in it on Envoy before 1.39.
package main

import (
	"runtime/debug"

	"github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm"

	"github.com/tokengate/tokengate/filter/adapter"
)

// The host initialises the module and never calls main.
func init() {
	// Nearly all of the heap is fixed tables, which hold no pointers and cost
	// nothing to scan. The default would reserve as much again for garbage.
	debug.SetGCPercent(20)
	proxywasm.SetPluginContext(adapter.NewPlugin)
}

func main() {}
