package compile

import (
	"bytes"
	"fmt"
	"slices"
)

// The SDK exports every callback, and Envoy enters the VM for each that it finds.
var (
	// replacedCallbacks have a twin in the adapter, whose name starts with "local".
	replacedCallbacks = []string{
		"on_context_create", "on_request_headers", "on_request_body", "on_request_trailers", "on_response_headers", "on_delete",
	}
	// unusedCallbacks would run for every request, or every chunk of a response.
	unusedCallbacks = []string{"on_response_body", "on_response_trailers", "on_done", "on_log"}
)

// routeCallbacks points Envoy at the adapter's stream callbacks, and at no others.
func routeCallbacks(wasm []byte) error {
	for _, callback := range slices.Concat(unusedCallbacks, replacedCallbacks) {
		if err := renameExport(wasm, "proxy_"+callback, "spare_"+callback); err != nil {
			return err
		}
	}
	for _, callback := range replacedCallbacks {
		if err := renameExport(wasm, "local_"+callback, "proxy_"+callback); err != nil {
			return err
		}
	}
	return nil
}

// renameExport takes names of one length, so no section size or offset changes.
func renameExport(wasm []byte, from, to string) error {
	// An export is its name's length, its name, and 0 for a function.
	export := fmt.Appendf(nil, "%c%s\x00", len(from), from)
	if n := bytes.Count(wasm, export); n != 1 {
		return fmt.Errorf("rename %s: found %d exports of it", from, n)
	}
	copy(wasm[bytes.Index(wasm, export)+1:], to)
	return nil
}
