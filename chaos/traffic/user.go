package traffic

import (
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/tokengate/tokengate/chaos/history"
	"github.com/tokengate/tokengate/controlplane/admin"
)

const (
	// longLife outlasts any run.
	longLife   = 12 * time.Hour
	retryPause = 100 * time.Millisecond
)

// user lives through one story after another. It repeats each call until it is
// answered, and then at once tries the answer on every worker.
type user struct {
	*Traffic
	random *rand.Rand
}

// sleep is also where a user leaves its story once the traffic has stopped.
func (u *user) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-u.ctx.Done():
		runtime.Goexit()
	}
}

func (u *user) linger() { u.sleep(time.Duration(u.random.IntN(600)) * time.Millisecond) }

func (u *user) insist(try func(via *Replica) bool) {
	for i := u.random.IntN(len(u.replicas)); !try(&u.replicas[i%len(u.replicas)]); i++ {
		u.sleep(retryPause)
	}
}

func (u *user) newcomer() admin.IssueRequest {
	request := admin.IssueRequest{Subject: u.name("user")}
	if u.random.IntN(4) == 0 {
		request.Format = "jwt"
	}
	return request
}

// logIn also tries the tokens that the login should have kicked.
func (u *user) logIn(request admin.IssueRequest, life time.Duration, kicked ...*token) (l *login) {
	u.insist(func(via *Replica) bool {
		l = u.issue(via, request, life)
		return l != nil
	})
	u.hammerAll(append(kicked, l.token)...)
	u.pool.add(l.token)
	return l
}

func (u *user) end(target history.Target, request admin.RevokeRequest, ended ...*token) {
	u.insist(func(via *Replica) bool { return u.revoke(via, target, request) })
	u.hammerAll(ended...)
}

func (u *user) hammerAll(tokens ...*token) {
	for _, tok := range tokens {
		u.hammer(tok)
	}
}

// refresh reports whether the login has new tokens.
func (u *user) refresh(l *login) (renewed bool) {
	var firstTry time.Duration
	u.insist(func(via *Replica) bool {
		w, answer := u.exchange(via, history.Write{Kind: history.Refresh, Session: l.Session, FirstTry: firstTry}, l.unused)
		if firstTry == 0 {
			firstTry = w.Start
		}
		if renewed = w.Outcome == history.Done; renewed {
			next := &token{l.Token, answer.Get("access_token").Str}
			next.Name, next.Minted = u.name("token"), history.Span{Start: firstTry, End: w.End}
			*l = login{next, l.unused, answer.Get("refresh_token").Str}
			u.hammer(next)
			u.pool.add(next)
		}
		return w.Outcome != history.Unknown
	})
	return renewed
}
