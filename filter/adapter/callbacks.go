//go:build wasm

package adapter

import (
	"slices"
	_ "unsafe" // for go:linkname

	"github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm"
	"github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm/types"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/reason"
)

// The SDK runs the root contexts, but streams come straight here: it would keep
// each in two maps, which costs a twentieth of the proxy's throughput. Package
// compile exports each local_on_ function in place of the SDK's proxy_on_ function,
// and hides the rest of the SDK's stream callbacks.

//go:linkname sdkOnContextCreate github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm/internal.proxyOnContextCreate
func sdkOnContextCreate(id, parent uint32)

//go:linkname sdkOnDelete github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm/internal.proxyOnDelete
func sdkOnDelete(id uint32)

var (
	// plugins is the VM's root contexts: one, or a few while configurations overlap.
	plugins []*plugin
	// created is the streams whose headers have yet to come. They follow at once,
	// unless Envoy first resumes other streams into a second filter in this VM.
	created []creation
)

type creation struct{ id, parent uint32 }

// takeParent returns a created stream's root context once, or zero.
func takeParent(id uint32) uint32 {
	for i, c := range created {
		if c.id == id {
			last := len(created) - 1
			created[i], created = created[last], created[:last]
			return c.parent
		}
	}
	return 0
}

// OnContextCreate hands a root context to the SDK, and notes a stream's parent.
//
//go:wasmexport local_on_context_create
func OnContextCreate(id, parent uint32) {
	if parent == 0 {
		sdkOnContextCreate(id, parent)
		return
	}
	created = append(created, creation{id, parent})
}

// OnRequestHeaders passes a request to its root context.
//
//go:wasmexport local_on_request_headers
func OnRequestHeaders(id, _, _ uint32) types.Action {
	parent := takeParent(id)
	for _, p := range plugins {
		if p.id == parent {
			return p.request(filter.RequestID(id))
		}
	}
	proxywasm.LogError("tokengate: a request has no root context")
	refuse(&filter.Verdict{Refusal: reason.Internal})
	return types.ActionPause
}

// OnRequestBody keeps the body behind its headers. Under
// allow_on_headers_stop_iteration, continuing here would release the request.
//
//go:wasmexport local_on_request_body
func OnRequestBody(id, _, _ uint32) types.Action {
	for _, p := range plugins {
		if p.worker != nil && p.worker.Waiting(filter.RequestID(id)) {
			return types.ActionPause
		}
	}
	return types.ActionContinue
}

// OnRequestTrailers holds back trailers that could not be made safe.
//
//go:wasmexport local_on_request_trailers
func OnRequestTrailers(id, count uint32) types.Action {
	if count > 0 {
		if err := stripTrailers(); err != nil {
			report("edit the request's trailers", err)
			return types.ActionPause
		}
	}
	return OnRequestBody(id, 0, 0)
}

// OnResponseHeaders shows a response to the worker that admitted its request.
//
//go:wasmexport local_on_response_headers
func OnResponseHeaders(id, _, endOfStream uint32) types.Action {
	for _, p := range plugins {
		if p.worker != nil && p.worker.Respond(filter.RequestID(id), response{}, endOfStream == 0) {
			p.activate() // it may have fallen idle, and now have a stream to watch
			break
		}
	}
	return types.ActionContinue
}

// OnDelete ends a root context, or a stream whose client may have left.
//
//go:wasmexport local_on_delete
func OnDelete(id uint32) {
	for i, p := range plugins {
		if p.id == id {
			p.metrics.flush(p.worker)
			plugins = slices.Delete(plugins, i, i+1)
			sdkOnDelete(id)
			return
		}
	}
	takeParent(id)
	for _, p := range plugins {
		if p.worker != nil {
			p.worker.Finish(filter.RequestID(id))
		}
	}
}
