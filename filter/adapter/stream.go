//go:build wasm

package adapter

import (
	"github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm"
	"github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm/types"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/reason"
)

// reasonProperty is the filter state wasm.tokengate.reason, for access logs.
var reasonProperty = []string{"tokengate.reason"}

// request decides a new request, or pauses it until settle.
func (p *plugin) request(id filter.RequestID) types.Action {
	p.activate()
	authorization, err := readHeaders()
	if err != nil {
		p.fail("read the request's headers", err)
		return types.ActionPause
	}
	now := p.now()
	verdict, decided := p.worker.Request(id, authorization, now)
	if !decided {
		if p.worker.HasCall(now) {
			p.wake()
		}
		return types.ActionPause
	}
	if !p.apply(verdict) {
		return types.ActionPause
	}
	return types.ActionContinue
}

// stripTrailers removes forged identities, since some servers merge trailers into headers.
func stripTrailers() error {
	trailers, err := proxywasm.GetHttpRequestTrailers()
	for _, trailer := range trailers {
		if err == nil && filter.IsIdentityHeader(trailer[0]) {
			err = proxywasm.RemoveHttpRequestTrailer(trailer[0])
		}
	}
	return err
}

// readHeaders returns the Authorization header and removes the client's identity
// headers. One read of the whole map is the only way to see every spelling.
func readHeaders() (authorization string, err error) {
	headers, err := requestHeaders()
	if err != nil {
		return "", err
	}
	for name, value := range headers.all {
		switch {
		case name == "authorization" && authorization == "":
			authorization = value
		case name == "authorization":
			authorization += "," + value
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
	// On an error the previous stream stays selected, and would get this verdict.
	if err := proxywasm.SetEffectiveContext(id); err != nil {
		report("select a waiting request", err)
		return
	}
	if p.apply(verdict) {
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
		if err := proxywasm.AddHttpRequestHeader(name, viewAsString(value)); err != nil {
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
