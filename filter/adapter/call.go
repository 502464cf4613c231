//go:build wasm

package adapter

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm"
	"github.com/proxy-wasm/proxy-wasm-go-sdk/proxywasm/types"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

func (p *plugin) send(call *filter.Call, now filter.Instant) {
	headers := [][2]string{
		{":method", "POST"},
		{":path", call.Path},
		{":authority", "tokengate"},
		{"authorization", "Bearer " + p.config.Key},
		{"content-type", wire.ContentType},
	}
	_, err := proxywasm.DispatchHttpCall(p.config.Cluster, headers, call.Body, nil, uint32(call.Timeout.Milliseconds()),
		func(_, bodySize, _ int) {
			p.receive(call, bodySize)
			p.work()
		})
	if err == nil {
		return
	}
	// No callback follows a failed dispatch.
	if errors.Is(err, types.ErrorStatusBadArgument) {
		err = fmt.Errorf("this proxy has no cluster %q", p.config.Cluster)
	} else {
		err = fmt.Errorf("cluster %q has no healthy host, or its circuit breaker is open", p.config.Cluster)
	}
	p.worker.Failed(call, reason.ControlUnreachable, now)
	p.logOutcome(call, reason.ControlUnreachable, err, now)
	p.wake()
}

func (p *plugin) receive(call *filter.Call, bodySize int) {
	now := p.now()
	outage, err := readStatus()
	if err != nil {
		p.worker.Failed(call, outage, now)
	} else if err = p.worker.Answered(call, &responseBody{size: bodySize}, now); err != nil {
		outage = reason.ControlUnreachable
	}
	p.logOutcome(call, outage, err, now)
}

// readStatus returns an error, with its outage, unless the service itself
// answered with success.
func readStatus() (reason.Reason, error) {
	headers, err := proxywasm.GetHttpCallResponseHeaders()
	if err != nil {
		return reason.ControlUnreachable, errors.New("the answer was cut off")
	}
	return filter.ReadStatus(headers)
}

// logged is the last line about one kind of call.
type logged struct {
	outage reason.Reason
	at     filter.Instant
}

// logOutcome logs where an outage starts and ends, not each call in between. With
// one replica dead, every other call would start one, hence the spacing.
func (p *plugin) logOutcome(call *filter.Call, outage reason.Reason, err error, now filter.Instant) {
	if last := p.logged[call.Path]; last.outage == outage || now.Sub(last.at) < time.Second {
		return
	}
	p.logged[call.Path] = logged{outage, now}
	if err != nil {
		proxywasm.LogWarnf("tokengate: %s fails with %v: %v", call.Path, outage, err)
	} else {
		proxywasm.LogInfof("tokengate: %s works again", call.Path)
	}
}

// responseBody reads an answer in slices, so that a snapshot is never held twice.
// It is valid only during the call's callback.
type responseBody struct{ offset, size int }

// maxSlice is the most that one read takes, as the SDK allocates a copy of it.
const maxSlice = 256 << 10

func (b *responseBody) Len() int { return b.size - b.offset }

func (b *responseBody) Read(buffer []byte) (int, error) {
	if b.offset == b.size {
		return 0, io.EOF
	}
	if len(buffer) == 0 {
		return 0, nil // the SDK reports an empty slice as an error
	}
	slice, err := proxywasm.GetHttpCallResponseBody(b.offset, min(len(buffer), b.Len(), maxSlice))
	b.offset += len(slice)
	return copy(buffer, slice), err
}
