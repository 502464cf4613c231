package outside

import (
	"sync"
	"time"

	"github.com/tokengate/tokengate/shared/token"
)

const (
	// breakerTokens is how many different tokens must fail in a row. One that the
	// provider chokes on says nothing about the provider.
	breakerTokens = 5
	probeEvery    = time.Second
	maxSuspects   = 1024
)

// breaker spares a failing provider all but a few calls from one replica.
type breaker struct {
	mu          sync.Mutex
	suspects    map[token.Digest]bool // the tokens that have failed since the last success
	lastFailure time.Time
	// Suspects have probes of their own, or one bad token could take them all.
	nextProbe, nextSuspectProbe time.Time
}

// allows reports whether a call about a token may be made now.
func (b *breaker) allows(id token.Digest, now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.suspects) < breakerTokens {
		return true
	}
	next := &b.nextProbe
	if b.suspects[id] {
		next = &b.nextSuspectProbe
	}
	if now.Before(*next) {
		return false
	}
	*next = now.Add(probeEvery)
	return true
}

func (b *breaker) isOpen() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.suspects) >= breakerTokens
}

// failing reports whether the breaker is open on recent evidence.
func (b *breaker) failing(now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.suspects) >= breakerTokens && now.Sub(b.lastFailure) < failureLife
}

func (b *breaker) succeeded() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.suspects = nil
}

func (b *breaker) failed(id token.Digest, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.suspects == nil {
		b.suspects = map[token.Digest]bool{}
	}
	if len(b.suspects) < breakerTokens {
		b.nextProbe, b.nextSuspectProbe = now.Add(probeEvery), now.Add(probeEvery)
	}
	if len(b.suspects) < maxSuspects {
		b.suspects[id] = true
	}
	b.lastFailure = now
}
