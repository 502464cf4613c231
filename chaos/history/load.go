package history

import (
	"errors"
	"fmt"
	"time"
)

// soon is within the default lease, while a cache could still be wrong.
const soon = 250 * time.Millisecond

// Load counts the calls that could have broken a rule. With few, a clean history proves nothing.
type Load struct {
	Uses        int
	Admitted    int
	Owed        int // admitted, where a 401 would have broken P2
	AfterIssue  int // verdicts soon after the token was issued
	AfterRevoke int // or revoked
	AfterChange int // or changed
	AfterExpiry int // or expired
	Forged      int

	Revokes int // that succeeded
	Faults  int
}

func (l *Load) countUse(u *Use, fates *fates) {
	l.Uses++
	if u.Failed() {
		return
	}
	if u.Token.Session == nil {
		l.Forged++
		return
	}
	count := func(n *int, counts bool) {
		if counts {
			*n++
		}
	}
	soonAfter := func(t time.Duration) bool { return u.Start > t && u.Start-t < soon }
	f := fates.of(u.Token.Session)
	count(&l.Admitted, u.Admitted())
	count(&l.Owed, u.Admitted() && f.owed(u))
	count(&l.AfterIssue, soonAfter(u.Token.Minted.End))
	count(&l.AfterRevoke, soonAfter(f.deadFrom))
	count(&l.AfterExpiry, soonAfter(u.Token.expiry().End) && u.End < f.safeUntil)
	for _, change := range f.changes {
		count(&l.AfterChange, u.Admitted() && change.Outcome == Done && soonAfter(change.End))
	}
}

// Revokes counts those that succeeded.
func (h History) Revokes() (n int) {
	for _, w := range h.Writes {
		if w.Kind == Revoke && w.Outcome == Done {
			n++
		}
	}
	return n
}

type figure struct {
	name  string
	count *int
}

func (l *Load) figures() []figure {
	return []figure{
		{"requests", &l.Uses},
		{"admitted", &l.Admitted},
		{"admitted as P2 demands", &l.Owed},
		{"just after an issue", &l.AfterIssue},
		{"just after a revoke", &l.AfterRevoke},
		{"just after a change", &l.AfterChange},
		{"just after an expiry", &l.AfterExpiry},
		{"forged", &l.Forged},
		{"revokes", &l.Revokes},
		{"faults", &l.Faults},
	}
}

// Add counts another load too.
func (l *Load) Add(other Load) {
	for i, f := range other.figures() {
		*l.figures()[i].count += *f.count
	}
}

// AtLeast names each figure that falls short.
func (l *Load) AtLeast(least Load) (err error) {
	for i, wanted := range least.figures() {
		if got := *l.figures()[i].count; got < *wanted.count {
			err = errors.Join(err, fmt.Errorf("too little load: %s: %d, and at least %d are needed", wanted.name, got, *wanted.count))
		}
	}
	return err
}

func (l *Load) String() (text string) {
	for _, f := range l.figures() {
		text += fmt.Sprintf("%10d %s\n", *f.count, f.name)
	}
	return text
}
