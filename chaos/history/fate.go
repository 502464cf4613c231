package history

import (
	"slices"
	"time"
)

// RefreshGrace is how long a spent refresh token may be presented again.
const RefreshGrace = 10 * time.Second

// fate is what the writes say about one session.
type fate struct {
	safeUntil time.Duration // nothing can have ended it before then
	deadFrom  time.Duration // a call that ended it had returned by then
	lostFrom  time.Duration // a rollback may have lost a write of its own from then
	changes   []*Write      // that may have reached it
}

// fates works out each session's fate once.
type fates struct {
	rollbacks []Rollback
	byTarget  map[Target][]*Write
	known     map[*Session]*fate
}

func newFates(h History) *fates {
	f := &fates{h.Rollbacks, map[Target][]*Write{}, map[*Session]*fate{}}
	for i := range h.Writes {
		w := &h.Writes[i]
		f.byTarget[w.Target] = append(f.byTarget[w.Target], w)
	}
	return f
}

// reaching returns the writes that may have acted on a session, but for its login.
func (f *fates) reaching(s *Session) []*Write {
	writes := slices.Concat(f.byTarget[Target{}], f.byTarget[Target{Session: s.Session}], f.byTarget[Target{Subject: s.Subject}])
	if s.Client != "" {
		writes = append(writes, f.byTarget[Target{Client: s.Client}]...)
	}
	return slices.DeleteFunc(writes, func(w *Write) bool {
		return w.Kind == Issue || w.Kind == Kick && w.Session == s || w.latest() < s.Login.Start
	})
}

func (f *fates) of(s *Session) *fate {
	if known := f.known[s]; known != nil {
		return known
	}
	writes := f.reaching(s)
	lostFrom := f.lostFrom(s, writes)
	found := &fate{safeUntil: lostFrom, deadFrom: never, lostFrom: lostFrom}
	for _, w := range writes {
		found.safeUntil = min(found.safeUntil, w.mayEndFrom())
		if w.Kind == Change {
			found.changes = append(found.changes, w)
		}
		if s.Login.End < w.Start && w.surelyEnds(writes, lostFrom) {
			found.deadFrom = min(found.deadFrom, w.End)
		}
	}
	f.known[s] = found
	return found
}

func (f *fates) lostFrom(s *Session, writes []*Write) time.Duration {
	for _, r := range f.rollbacks {
		lost := func(w *Write) bool { return (w.Kind == Refresh || w.Kind == Change) && r.mayLose(w.Start, w.latest()) }
		if r.mayLose(s.Login.Start, s.Login.End) || slices.ContainsFunc(writes, lost) {
			return r.Crash.Start
		}
	}
	return never
}

// mayEndFrom returns the earliest that the write can end a session which it reaches.
func (w *Write) mayEndFrom() time.Duration {
	switch {
	case w.Kind == Revoke, w.Kind == Kick, w.Kind == Replay:
		return w.Start
	case w.Kind == Refresh && w.FirstTry > 0:
		return w.FirstTry + RefreshGrace // whichever try is stored last may then be a replay
	}
	return never
}

func (w *Write) surelyEnds(rivals []*Write, lostFrom time.Duration) bool {
	if w.Kind == Revoke {
		return w.Outcome == Done
	}
	// These wait only if they find the session live.
	first := w.End < lostFrom && !slices.ContainsFunc(rivals, func(rival *Write) bool { return rival != w && rival.mayEndFrom() <= w.End })
	return first && (w.Kind == Kick && w.Outcome == Done || w.Kind == Replay && w.Outcome == InvalidGrant)
}

// owed reports whether a use had to be admitted, if it got a verdict at all.
func (f *fate) owed(u *Use) bool { return u.End < min(f.safeUntil, u.Token.expiry().Start) }

// rolesSetBy returns the last moment at which the roles that a use carried may have been
// stored, and whether anything can have stored them.
func (f *fate) rolesSetBy(u *Use) (time.Duration, bool) {
	if s := u.Token.Session; u.Seen.Roles == s.Roles {
		return s.Login.End, true
	}
	for _, change := range f.changes {
		if change.Roles == u.Seen.Roles && change.Start <= u.End {
			return change.latest(), true
		}
	}
	return 0, false
}
