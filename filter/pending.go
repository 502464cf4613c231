package filter

import (
	"slices"
	"time"

	"github.com/tokengate/tokengate/shared/wire"
)

// The service answers "pending" for a token that waits on its provider, and the worker asks again.

// postpone has a check asked again after a fraction of the time that it has taken. It
// reports false if that has been too long.
func (l *lane) postpone(c *check, pending []byte, now Instant) bool {
	const shortest, longest = 2 * time.Millisecond, 50 * time.Millisecond
	age := now.Sub(c.began)
	if age >= wire.MaxPending {
		return false
	}
	c.pending, c.pollAt = slices.Clone(pending), now.Add(min(max(age/4, shortest), longest))
	if len(l.pending) == 0 || c.pollAt < l.pollAt {
		l.pollAt = c.pollAt
	}
	l.pending = append(l.pending, c)
	return true
}

func (l *lane) poll(now Instant) {
	l.pollAt = never
	l.pending = slices.DeleteFunc(l.pending, func(c *check) bool {
		if now >= c.pollAt {
			l.checks.add(c, now)
			return true
		}
		l.pollAt = min(l.pollAt, c.pollAt)
		return false
	})
}
