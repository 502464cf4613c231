// Command timer is a filter that makes the Go runtime call poll_oneoff on every
// request, and answers 204 if it lives through that.
package main

import (
	"runtime"
	"time"

	"github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm"
	"github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm/types"
)

func main() {}

func init() {
	proxywasm.SetHttpContext(func(uint32) types.HttpContext { return &request{} })
}

type request struct{ types.DefaultHttpContext }

func (*request) OnHttpRequestHeaders(int, bool) types.Action {
	timer := time.AfterFunc(time.Hour, func() {})
	runtime.GC()
	timer.Stop()
	if err := proxywasm.SendHttpResponse(204, nil, nil, -1); err != nil {
		panic(err)
	}
	return types.ActionPause
}
