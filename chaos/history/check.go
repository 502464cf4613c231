package history

import (
	"fmt"
	"slices"
)

// Rule names a check.
type Rule string

// The rules, by the promise that each belongs to.
const (
	RevokedAdmitted  Rule = "P1: a revoked token was admitted"
	RevokedRefreshed Rule = "P1: a revoked session was refreshed"
	ReplayAccepted   Rule = "P1: a replayed refresh token was accepted"
	OldRoles         Rule = "P1: roles outlived their change"
	LiveRefused      Rule = "P2: a live token was refused"
	LiveGrantRefused Rule = "P2: a live refresh token was refused"
	ForgeryAdmitted  Rule = "P4: a forged token was admitted"
	StrangeAnswer    Rule = "P4: an answer was neither a verdict nor 503"
	FailureKept      Rule = "P4: a failure outlived its fault"
	ExpiredAdmitted  Rule = "P5: an expired token was admitted"
	WrongIdentity    Rule = "P7: the identity was not the token's own"
)

// Violation is a call that broke a rule.
type Violation struct {
	Rule    Rule
	Call    fmt.Stringer
	Session *Session // nil if it has none
}

func (v Violation) String() string { return fmt.Sprintf("%s: %s", v.Rule, v.Call) }

type check[Call any] struct {
	rule   Rule
	broken func(*Call, *fate) bool
}

// anyUse applies to forged tokens too, which have no fate.
var anyUse = []check[Use]{
	{ForgeryAdmitted, func(u *Use, _ *fate) bool { return u.Admitted() && u.Token.Session == nil }},
	{StrangeAnswer, func(u *Use, _ *fate) bool { return !u.Admitted() && !u.Failed() && u.Status != 401 }},
	{FailureKept, func(u *Use, _ *fate) bool { return u.Healed && u.Failed() }},
}

var genuineUse = []check[Use]{
	{RevokedAdmitted, func(u *Use, f *fate) bool { return u.Admitted() && u.Start > f.deadFrom }},
	{OldRoles, oldRoles},
	{LiveRefused, func(u *Use, f *fate) bool { return u.Status == 401 && f.owed(u) }},
	{ExpiredAdmitted, func(u *Use, _ *fate) bool { return u.Admitted() && u.Start > u.Token.expiry().End }},
	{WrongIdentity, wrongIdentity},
}

var anyWrite = []check[Write]{
	{StrangeAnswer, func(w *Write, _ *fate) bool { return w.Outcome == Unexpected }},
	{RevokedRefreshed, func(w *Write, f *fate) bool { return w.Kind == Refresh && w.Outcome == Done && w.Start > f.deadFrom }},
	{ReplayAccepted, func(w *Write, f *fate) bool { return w.Kind == Replay && w.Outcome == Done && w.End < f.lostFrom }},
	{LiveGrantRefused, func(w *Write, f *fate) bool {
		return w.Kind == Refresh && w.Outcome == InvalidGrant && w.End < f.safeUntil
	}},
}

func oldRoles(u *Use, f *fate) bool {
	if !u.Admitted() {
		return false
	}
	set, known := f.rolesSetBy(u)
	return known && slices.ContainsFunc(f.changes, func(change *Write) bool {
		return change.Outcome == Done && max(set, u.Token.Session.Login.End) < change.Start && change.End < u.Start
	})
}

func wrongIdentity(u *Use, f *fate) bool {
	if !u.Admitted() {
		return false
	}
	own := u.Token.Session.Identity
	own.Roles = u.Seen.Roles
	_, known := f.rolesSetBy(u)
	return *u.Seen != own || !known
}

// Check returns every violation, and how hard the uses tried for one.
func Check(h History) ([]Violation, Load) {
	var (
		violations []Violation
		load       Load
		fates      = newFates(h)
	)
	for i := range h.Writes {
		violations = apply(violations, anyWrite, &h.Writes[i], h.Writes[i].Session, fates)
	}
	for i := range h.Uses {
		u := &h.Uses[i]
		violations = apply(violations, anyUse, u, u.Token.Session, fates)
		if u.Token.Session != nil {
			violations = apply(violations, genuineUse, u, u.Token.Session, fates)
		}
		load.countUse(u, fates)
	}
	return violations, load
}

func apply[Call fmt.Stringer](violations []Violation, checks []check[Call], call *Call, s *Session, fates *fates) []Violation {
	var f *fate
	if s != nil {
		f = fates.of(s)
	}
	for _, c := range checks {
		if c.broken(call, f) {
			violations = append(violations, Violation{c.rule, *call, s})
		}
	}
	return violations
}
