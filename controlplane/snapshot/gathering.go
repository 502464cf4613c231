package snapshot

import "github.com/tokengate/tokengate/shared/bloom"

// gathering covers every token that is live at its cursor. It holds fingerprints until
// their number tells the filter's size, but never more than maxHeld.
type gathering struct {
	cursor  []byte
	count   int
	filter  *bloom.Filter
	held    []uint64
	maxHeld int
}

func (g *gathering) add(fingerprints ...uint64) {
	g.count += len(fingerprints)
	if g.held = append(g.held, fingerprints...); g.filter != nil || g.count >= g.maxHeld {
		g.pour(2 * g.count)
	}
}

// pour moves what is held into the filter. If there is none, it makes one of this capacity.
func (g *gathering) pour(capacity int) {
	if g.filter == nil {
		g.filter = bloom.New(capacity)
	}
	g.filter.Add(g.held...)
	g.held = g.held[:0]
}
