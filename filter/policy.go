package filter

import (
	"cmp"
	"slices"

	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
	"github.com/tokengate/tokengate/shared/words"
)

// authMode is in order of strictness.
type authMode uint8

const (
	none authMode = iota
	optional
	required
)

// policy is what a route asks of a request, and does to it. It never changes once loaded.
type policy struct {
	auth    authMode
	shadow  bool
	sources sources
	// searched is set if tokens for other routes may be elsewhere. Those admit nobody,
	// but they conflict, and are edited out.
	searched *sources

	issuers      []string
	own, outside *realm // the same, if it has no outside issuer
	needs        []need

	limits        []*limit // in charging order
	addressLimits int      // how many of those are per address

	headers      []identityHeader
	forwardToken bool
	phantom      bool
	endsAtExpiry bool
}

// need is met by a claim that lists any of its values.
type need struct {
	refusal   reason.Reason
	column    int
	separator byte
	values    []string
	escaped   []string // as an Identity holds them
	metByNone bool     // own tokens name no issuer
}

func newNeed(refusal reason.Reason, column int, separator byte, values ...string) need {
	n := need{refusal: refusal, column: column, separator: separator, values: values}
	n.metByNone = refusal == reason.Issuer && slices.Contains(values, wire.LocalIssuer)
	for _, value := range values {
		n.escaped = append(n.escaped, string(appendEscaped(nil, value, separator)))
	}
	return n
}

func (n *need) isMetBy(list []byte) bool {
	for start, end := 0, 0; end <= len(list); end++ {
		if end < len(list) && list[end] != n.separator {
			continue
		}
		for _, value := range n.escaped {
			if len(value) == end-start && words.Equal(list[start:end], value) {
				return true
			}
		}
		start = end + 1
	}
	return false
}

// require keeps needs in the order of their reasons, so a token meant for another
// audience gets 401 whatever its scope.
func (p *policy) require(needs ...need) {
	p.needs = slices.Concat(p.needs, needs)
	slices.SortStableFunc(p.needs, func(a, b need) int { return cmp.Compare(a.refusal, b.refusal) })
}

func (p *policy) limitBy(limits ...*limit) {
	for _, l := range limits {
		if slices.Contains(p.limits, l) {
			continue
		}
		p.limits = append(slices.Clip(p.limits), l)
		slices.SortStableFunc(p.limits, chargingOrder)
		if l.byAddress() {
			p.addressLimits++
		}
	}
}

// authorize judges the claims of a live token.
func (p *policy) authorize(identity Identity) reason.Reason {
	for i := range p.needs {
		n := &p.needs[i]
		if list := identity.value(n.column); (len(list) > 0 || !n.metByNone) && !n.isMetBy(list) {
			return n.refusal
		}
	}
	return reason.None
}

func (p *policy) scopes() (scopes []string) {
	for _, n := range p.needs {
		if n.refusal == reason.Scope && !slices.Contains(scopes, n.values[0]) {
			scopes = append(scopes, n.values[0])
		}
	}
	return scopes
}
