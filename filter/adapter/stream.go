package adapter

import (
	"unsafe"

	"github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm"
	"github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm/types"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/reason"
)

// reasonProperty is the filter state wasm.tokengate.reason, for access logs.
var reasonProperty = []string{"tokengate.reason"}

// stream is one request. Before adding a callback, see that package compile does
// not hide it.
type stream struct {
	types.DefaultHttpContext

	plugin *plugin
	id     uint32
	held   bool // not admitted: waiting or refused
}

// OnHttpRequestHeaders decides the request, or pauses it until settle.
func (s *stream) OnHttpRequestHeaders(int, bool) types.Action {
	p := s.plugin
	p.activate()
	s.held = true

	authorization, err := readHeaders()
	if err != nil {
		p.fail("read the request's headers", err)
		return types.ActionPause
	}
	verdict, decided := p.worker.Request(filter.RequestID(s.id), authorization, p.now())
	if decided {
		s.held = !p.apply(verdict)
	} else {
		p.paused[s.id] = s
		p.wake()
	}
	return s.action()
}

// action keeps the body behind its headers. Under allow_on_headers_stop_iteration,
// continuing from a later callback would release the request.
func (s *stream) action() types.Action {
	if s.held {
		return types.ActionPause
	}
	return types.ActionContinue
}

// OnHttpRequestBody passes the body of an admitted request.
func (s *stream) OnHttpRequestBody(int, bool) types.Action { return s.action() }

// OnHttpRequestTrailers strips forged identities, since some servers merge
// trailers into headers.
func (s *stream) OnHttpRequestTrailers(count int) types.Action {
	if count == 0 {
		return s.action()
	}
	trailers, err := proxywasm.GetHttpRequestTrailers()
	for _, trailer := range trailers {
		if err == nil && filter.IsIdentityHeader(trailer[0]) {
			err = proxywasm.RemoveHttpRequestTrailer(trailer[0])
		}
	}
	if err != nil {
		report("edit the request's trailers", err)
		return types.ActionPause
	}
	return s.action()
}

// OnHttpResponseHeaders on a waiting request means that Envoy has answered it, on
// a timeout for instance. A second reply, or a resume, could crash the process.
func (s *stream) OnHttpResponseHeaders(int, bool) types.Action {
	s.abandon()
	return types.ActionContinue
}

// OnHttpStreamDone lets go of a request whose client has left.
func (s *stream) OnHttpStreamDone() { s.abandon() }

func (s *stream) abandon() {
	if s.held {
		s.plugin.worker.Abandon(filter.RequestID(s.id))
		delete(s.plugin.paused, s.id)
	}
}

// readHeaders returns the Authorization header and removes the client's identity
// headers. One read of the whole map is the only way to see every spelling.
func readHeaders() (authorization string, err error) {
	headers, err := proxywasm.GetHttpRequestHeaders()
	if err != nil {
		return "", err
	}
	for _, header := range headers {
		switch name := header[0]; {
		case name == "authorization" && authorization == "":
			authorization = header[1]
		case name == "authorization":
			authorization += "," + header[1]
		case filter.IsIdentityHeader(name):
			if err := proxywasm.RemoveHttpRequestHeader(name); err != nil {
				return "", err
			}
		}
	}
	return authorization, nil
}

// settle ends a request's wait, from the root context.
func (p *plugin) settle(id uint32, verdict filter.Verdict) {
	s := p.paused[id]
	delete(p.paused, id)
	// On an error the previous stream stays selected, and would get this verdict.
	if err := proxywasm.SetEffectiveContext(id); err != nil {
		report("select a waiting request", err)
		return
	}
	if p.apply(verdict) {
		s.held = false
		report("resume a request", proxywasm.ResumeHttpRequest())
	}
}

// apply carries out a verdict on the selected stream, and reports whether the
// request may go on.
func (p *plugin) apply(verdict filter.Verdict) bool {
	if verdict.Refusal != reason.None {
		refuse(verdict.Refusal)
		return false
	}
	if err := p.identify(verdict.Identity); err != nil {
		p.fail("edit the request's headers", err)
		return false
	}
	return true
}

func (p *plugin) identify(identity filter.Identity) error {
	for name, value := range identity.Headers {
		text := unsafe.String(&value[0], len(value)) //nolint:gosec // the host copies it before the cache can change
		if err := proxywasm.AddHttpRequestHeader(name, text); err != nil {
			return err
		}
	}
	if !p.config.ForwardToken {
		return proxywasm.RemoveHttpRequestHeader("authorization")
	}
	return nil
}

func (p *plugin) fail(action string, err error) {
	report(action, err)
	p.worker.Counters.Add(filter.Refusals(reason.Internal))
	refuse(reason.Internal)
}

func refuse(refusal reason.Reason) {
	const grpcStatusFromHTTP = -1
	report("record a refusal", proxywasm.SetProperty(reasonProperty, []byte(refusal.String())))
	response := filter.ResponseTo(refusal)
	report("refuse a request", proxywasm.SendHttpResponse(response.Status, response.Headers, response.Body, grpcStatusFromHTTP))
}
