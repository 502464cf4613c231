package filter

import "github.com/tokengate/tokengate/shared/wire"

const (
	usualResultSize = 4 << 10
	// maxListItems bounds the roles and audiences of one answer. Each takes two bytes
	// on the wire, and sixteen here.
	maxListItems = wire.MaxBatch * 1024
)

// checkResults is the memory that answers to checks are decoded into. It spares a
// miss half of its allocations.
type checkResults struct {
	raw   wire.RawCheckResponse
	slots []checkResult
}

type checkResult struct {
	wire.CheckResult
	live     wire.Live
	identity wire.Identity
}

// decodeResults returns what is valid until the next answer, strings and all.
func (w *Worker) decodeResults(body Body, count int) ([]checkResult, error) {
	r := &w.results
	r.raw = wire.RawCheckResponse{Results: r.raw.Results[:0]}
	if err := w.decode(body, checkBounds, r.raw.UnmarshalVTUnsafe); err != nil {
		return nil, err
	}
	if len(r.raw.Results) != count {
		return nil, errIncomplete
	}
	if count > len(r.slots) {
		r.slots = make([]checkResult, min(2*count, wire.MaxBatch))
	}
	slots, items := r.slots[:count], 0
	for i, raw := range r.raw.Results {
		if len(raw) > maxEntrySize {
			return nil, errOversized
		}
		if len(raw) > usualResultSize {
			r.slots = nil // or they would keep the room for its lists
		}
		slot := &slots[i]
		if err := slot.decode(raw); err != nil {
			return nil, err
		}
		if items += len(slot.identity.Roles) + len(slot.identity.Audience); items > maxListItems || len(slot.Pending) > wire.MaxPendingMark {
			return nil, errOversized
		}
	}
	return slots, nil
}

func (r *checkResult) decode(raw []byte) error {
	roles, audience := r.identity.Roles[:0], r.identity.Audience[:0]
	*r = checkResult{}
	r.identity.Roles, r.identity.Audience = roles, audience
	r.Live, r.live.Identity = &r.live, &r.identity
	err := r.UnmarshalVTUnsafe(raw)
	if r.identity.Subject == "" {
		r.Live = nil
	}
	return err
}
