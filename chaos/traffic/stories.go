package traffic

import (
	"time"

	"github.com/tokengate/tokengate/chaos/history"
	"github.com/tokengate/tokengate/controlplane/admin"
)

// casts says how many users live each story at a time. No two stories share a subject
// or a client, so that a write whose answer is lost casts doubt on few sessions.
var casts = []struct {
	users int
	story func(*user)
}{
	{4, (*user).logsOut},
	{2, (*user).logsOutEverywhere},
	{1, (*user).losesItsClient},
	{2, (*user).isKicked},
	{3, (*user).changesRoles},
	{3, (*user).refreshes},
	{3, (*user).isRobbed},
	{3, (*user).expires},
}

func (u *user) logsOut() {
	l := u.logIn(u.newcomer(), longLife)
	u.linger()
	request := admin.RevokeRequest{Token: l.text}
	if u.random.IntN(2) == 0 {
		request = admin.RevokeRequest{SessionID: l.Session.Session}
	}
	u.end(history.Target{Session: l.Session.Session}, request, l.token)
}

func (u *user) logsOutEverywhere() {
	request := u.newcomer()
	phone, laptop := u.logIn(request, longLife), u.logIn(request, longLife)
	u.linger()
	u.end(history.Target{Subject: request.Subject}, admin.RevokeRequest{Subject: request.Subject}, phone.token, laptop.token)
	u.logIn(request, longLife)
}

func (u *user) losesItsClient() {
	request := u.newcomer()
	request.ClientID = u.name("client")
	l := u.logIn(request, longLife)
	u.sleep(time.Second) // each such revoke has the service sweep Redis
	u.end(history.Target{Client: request.ClientID}, admin.RevokeRequest{ClientID: request.ClientID}, l.token)
	u.logIn(request, longLife)
}

func (u *user) isKicked() {
	request := u.newcomer()
	first := u.logIn(request, longLife)
	u.linger()
	request.MaxSessions = 1
	u.logIn(request, longLife, first.token)
}

func (u *user) changesRoles() {
	l := u.logIn(u.newcomer(), longLife)
	for range 2 {
		u.linger()
		u.insist(func(via *Replica) bool { return u.change(via, l.Session.Subject) })
		u.hammer(l.token)
	}
}

func (u *user) logInToRefresh() *login {
	request := u.newcomer()
	request.RefreshTTL = (2 * longLife).String()
	return u.logIn(request, longLife)
}

func (u *user) refreshes() {
	l := u.logInToRefresh()
	first := l.token
	for range 2 {
		u.linger()
		u.refresh(l)
	}
	u.end(history.Target{Session: l.Session.Session}, admin.RevokeRequest{Token: first.text}, l.token, first)
	u.refresh(l)
}

func (u *user) isRobbed() {
	l := u.logInToRefresh()
	if !u.refresh(l) {
		return
	}
	u.sleep(history.RefreshGrace + 100*time.Millisecond)
	u.hammer(l.token)
	u.insist(func(via *Replica) bool {
		w, _ := u.exchange(via, history.Write{Kind: history.Replay, Session: l.Session}, l.spent)
		return w.Outcome != history.Unknown
	})
	u.hammer(l.token)
}

func (u *user) expires() {
	life := time.Duration(1+u.random.IntN(3)) * time.Second
	l := u.logIn(u.newcomer(), life)
	for _, moment := range []time.Duration{l.Minted.Start + life - 50*time.Millisecond, l.Minted.End + life} {
		u.sleep(moment - u.Now())
		u.hammer(l.token)
	}
}
