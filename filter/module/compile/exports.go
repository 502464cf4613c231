package compile

import (
	"bytes"
	"fmt"
)

// unusedCallbacks are exported by the SDK, and do nothing in this filter. Envoy
// enters the VM for each that it finds: for every request, or every chunk of a response.
var unusedCallbacks = []string{"proxy_on_done", "proxy_on_response_body", "proxy_on_response_trailers"}

// hideUnusedCallbacks renames their exports. The new names are as long as the old,
// so no section size or offset changes.
func hideUnusedCallbacks(wasm []byte) ([]byte, error) {
	for _, name := range unusedCallbacks {
		// An export is its name's length, its name, and 0 for a function.
		export := fmt.Appendf(nil, "%c%s\x00", len(name), name)
		if n := bytes.Count(wasm, export); n != 1 {
			return nil, fmt.Errorf("hide %s: found %d exports of it", name, n)
		}
		copy(wasm[bytes.Index(wasm, export)+1:], "spare")
	}
	return wasm, nil
}
