package history

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func ms(start, end int) Span {
	return Span{time.Duration(start) * time.Millisecond, time.Duration(end) * time.Millisecond}
}

var (
	alice   = &Session{Identity{"alice", "app", "s1", "first"}, ms(100, 110)}
	lasting = &Token{Session: alice, Minted: alice.Login, Life: time.Hour}
	brief   = &Token{Session: alice, Minted: alice.Login, Life: 2 * time.Second}
	jwt     = &Token{Session: alice, Minted: alice.Login, Life: 2 * time.Second, JWT: true}
	forged  = &Token{}

	bySession, bySubject, byClient, everyone = Target{Session: "s1"}, Target{Subject: "alice"}, Target{Client: "app"}, Target{}
)

func answered(t *Token, at int, status int) Use {
	return Use{Span: ms(at, at+5), Token: t, Status: status}
}

func admittedAs(t *Token, at int, seen Identity) Use {
	return Use{Span: ms(at, at+5), Token: t, Status: 200, Seen: &seen}
}

func admitted(t *Token, at int) Use { return admittedAs(t, at, alice.Identity) }

func withRoles(roles string, at int) Use {
	return admittedAs(lasting, at, Identity{"alice", "app", "s1", roles})
}

func refused(at int) Use { return answered(lasting, at, 401) }

func revoke(target Target, span Span, outcome Outcome) Write {
	return Write{Span: span, Kind: Revoke, Target: target, Outcome: outcome}
}

func kick(span Span, made *Session) Write {
	return Write{Span: span, Kind: Kick, Target: bySubject, Outcome: Done, Session: made}
}

func change(roles string, span Span, outcome Outcome) Write {
	return Write{Span: span, Kind: Change, Target: bySubject, Outcome: outcome, Roles: roles}
}

func refresh(kind Kind, span Span, outcome Outcome) Write {
	return Write{Span: span, Kind: kind, Target: bySession, Outcome: outcome, Session: alice}
}

func retry(span Span, outcome Outcome) Write {
	w := refresh(Refresh, span, outcome)
	w.FirstTry = 200 * time.Millisecond
	return w
}

func rollbackTo(snapshot int) Rollback {
	return Rollback{time.Duration(snapshot) * time.Millisecond, ms(1000, 1100)}
}

func historyOf(events []any) (h History) {
	for _, event := range events {
		switch event := event.(type) {
		case Write:
			h.Writes = append(h.Writes, event)
		case Use:
			h.Uses = append(h.Uses, event)
		default:
			h.Rollbacks = append(h.Rollbacks, event.(Rollback))
		}
	}
	return h
}

func TestBadHistoriesBreakOneRule(t *testing.T) {
	stillFailing := answered(lasting, 200, 503)
	stillFailing.Healed = true
	during := ms(200, 500)
	for rule, histories := range map[Rule]map[string][]any{
		RevokedAdmitted: {
			"by session":        {revoke(bySession, during, Done), admitted(lasting, 501)},
			"by subject":        {revoke(bySubject, during, Done), admitted(lasting, 501)},
			"by client":         {revoke(byClient, during, Done), admitted(lasting, 501)},
			"with everyone":     {revoke(everyone, during, Done), admitted(lasting, 501)},
			"on the second try": {revoke(bySession, ms(150, 160), Unknown), revoke(bySession, during, Done), admitted(lasting, 501)},
			"kicked":            {kick(during, &Session{}), admitted(lasting, 501)},
			"replayed":          {refresh(Replay, during, InvalidGrant), admitted(lasting, 501)},
			"after a rollback":  {revoke(bySession, during, Done), rollbackTo(150), admitted(lasting, 2000)},
		},
		RevokedRefreshed: {"by subject": {revoke(bySubject, during, Done), refresh(Refresh, ms(501, 510), Done)}},
		ReplayAccepted:   {"with no rollback": {refresh(Replay, during, Done)}},
		OldRoles: {
			"the login's":         {change("second", during, Done), withRoles("first", 501)},
			"an earlier change's": {change("second", during, Done), change("third", ms(600, 900), Done), withRoles("second", 901)},
			"after a rollback":    {change("second", during, Done), rollbackTo(150), withRoles("first", 2000)},
		},
		LiveRefused: {
			"at once":                      {refused(111)},
			"before the revoke":            {refused(190), revoke(bySession, during, Done)},
			"for a revoke before login":    {revoke(bySubject, ms(10, 99), Done), refused(200)},
			"for another's revoke":         {revoke(Target{Subject: "bob"}, during, Unknown), refused(600)},
			"for its own login":            {kick(alice.Login, alice), refused(200)},
			"before its expiry":            {answered(brief, 2090, 401)},
			"for a retry within the grace": {retry(during, Done), refused(600)},
			"though the snapshot has it":   {rollbackTo(150), refused(2000)},
			"before the rollback":          {rollbackTo(50), refused(900)},
		},
		LiveGrantRefused: {
			"on the first try":  {refresh(Refresh, during, InvalidGrant)},
			"on the second try": {refresh(Refresh, ms(200, 210), Unknown), retry(ms(300, 310), InvalidGrant)},
		},
		ForgeryAdmitted: {"as anyone": {admitted(forged, 200)}},
		StrangeAnswer: {
			"a 500":                  {answered(lasting, 200, 500)},
			"a 200 from no upstream": {answered(forged, 200, 200)},
			"to a write":             {revoke(bySession, during, Unexpected)},
		},
		FailureKept:     {"a 503": {stillFailing}},
		ExpiredAdmitted: {"opaque": {admitted(brief, 2111)}, "a JWT": {admitted(jwt, 2111)}},
		WrongIdentity: {
			"another subject":       {admittedAs(lasting, 200, Identity{"bob", "app", "s1", "first"})},
			"another session":       {admittedAs(lasting, 200, Identity{"alice", "app", "s2", "first"})},
			"roles never given":     {withRoles("root", 200)},
			"roles not yet given":   {withRoles("second", 150), change("second", during, Done)},
			"roles of before login": {change("second", ms(10, 99), Done), withRoles("second", 200)},
		},
	} {
		for name, events := range histories {
			violations, _ := Check(historyOf(events))
			if assert.Len(t, violations, 1, "%s, %s", rule, name) {
				assert.Equal(t, rule, violations[0].Rule, name)
			}
		}
	}
}

func TestGoodHistoriesBreakNone(t *testing.T) {
	during := ms(200, 500)
	for name, events := range map[string][]any{
		"either verdict during a revoke":        {revoke(bySession, during, Done), refused(198), admitted(lasting, 499), refused(501)},
		"either verdict after a lost revoke":    {revoke(bySession, during, Unknown), refused(600), admitted(lasting, 700)},
		"a lost revoke lands on a later login":  {revoke(bySubject, ms(10, 20), Unknown), refused(600)},
		"a revoke overlaps the login":           {revoke(bySubject, ms(105, 400), Done), admitted(lasting, 500), refused(600)},
		"a kick finds the session revoked":      {revoke(byClient, during, Done), kick(ms(250, 260), &Session{}), admitted(lasting, 300)},
		"a kick finds the session lost":         {rollbackTo(50), kick(ms(1110, 1120), &Session{}), admitted(lasting, 1130)},
		"either roles during a change":          {change("second", during, Done), withRoles("second", 300), withRoles("first", 499)},
		"a lost change lands after a later one": {change("second", during, Unknown), change("third", ms(600, 900), Done), withRoles("second", 950)},
		"overlapping changes in either order":   {change("second", during, Done), change("third", ms(400, 900), Done), withRoles("second", 950)},
		"failures":                              {answered(lasting, 200, 503), answered(forged, 200, 0), refresh(Refresh, during, Unknown)},
		"a forgery is refused":                  {answered(forged, 200, 401)},
		"either verdict around the expiry":      {answered(brief, 2100, 401), admitted(brief, 2109)},
		"a JWT's expiry is rounded down":        {answered(jwt, 1100, 401)},
		"a retry comes after the grace":         {retry(ms(10300, 10600), InvalidGrant), refused(10700)},
		"a rollback loses the login":            {rollbackTo(50), refused(1200)},
		"a rollback loses a change":             {change("second", during, Done), rollbackTo(150), refused(1200)},
		"a rollback loses a refresh":            {refresh(Refresh, during, Done), rollbackTo(150), refresh(Replay, ms(11000, 11010), Done)},
	} {
		violations, _ := Check(historyOf(events))
		assert.Empty(t, violations, name)
	}
}

func TestLoadCountsOnlyCallsThatCouldBreakARule(t *testing.T) {
	h := historyOf([]any{
		admitted(lasting, 120), answered(lasting, 130, 503), answered(forged, 140, 401),
		change("second", ms(400, 700), Done), withRoles("second", 710),
		answered(brief, 2120, 401),
		revoke(bySession, ms(3000, 3010), Unknown), revoke(bySession, ms(3100, 3400), Done),
		withRoles("second", 3200), refused(3410), answered(lasting, 3420, 503), refused(4000),
	})
	_, load := Check(h)
	assert.Equal(t, Load{Uses: 9, Admitted: 3, Owed: 2, AfterIssue: 1, AfterRevoke: 1, AfterChange: 1, AfterExpiry: 1, Forged: 1}, load)
	assert.Equal(t, 1, h.Revokes())

	assert.NoError(t, load.AtLeast(load))
	assert.EqualError(t, load.AtLeast(Load{Uses: 9, Faults: 1}), "too little load: faults: 0, and at least 1 are needed")
}
