package filter

import (
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

// ReadStatus takes an answer's headers. It returns an error, with its outage, unless
// the service itself answered with success.
func ReadStatus(headers [][2]string) (reason.Reason, error) {
	var status, contentType string
	outage := reason.ControlUnreachable
	for _, header := range headers {
		switch header[0] {
		case ":status":
			status = header[1]
		case "content-type":
			contentType = header[1]
		case wire.ReasonHeader:
			if named := reason.Named(header[1]); named.IsOutage() {
				outage = named
			}
		}
	}
	if status != "200" || contentType != wire.ContentType {
		return outage, fmt.Errorf("status %.3s, content type %.64q", status, contentType)
	}
	return reason.None, nil
}

// Body is an answer's, with the length of what is left to read.
type Body interface {
	io.Reader
	Len() int
}

// bounds holds an answer to a size before it is decoded.
type bounds struct{ bytes, fields int }

// spareFields is room for those that do not repeat, a newer service's too.
const spareFields = 64

var (
	// A replica sends at most 65,536 changes, in 1.3 MiB with the fingerprints.
	syncBounds  = bounds{4 << 20, 1 << 17}
	checkBounds = bounds{wire.MaxBatch * (32 << 10), wire.MaxBatch + spareFields}
	drawBounds  = bounds{wire.MaxBatch * 256, wire.MaxBatch + spareFields}
)

var (
	errIncomplete = errors.New("a required part is missing")
	errOversized  = errors.New("it is too large, or a part of it is")
)

// decode reuses its buffer, so that a usual answer takes one read from the host.
func (w *Worker) decode(body Body, most bounds, unmarshal func([]byte) error) error {
	size := body.Len()
	if size > most.bytes {
		return errOversized
	}
	if size > len(w.answer) {
		w.answer = make([]byte, 1<<bits.Len(uint(size-1)))
	}
	message := w.answer[:size]
	if _, err := io.ReadFull(body, message); err != nil {
		return err
	}
	if _, err := wire.CountFields(message, most.fields); err != nil {
		return err
	}
	return unmarshal(message)
}
