package traffic

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokengate/tokengate/chaos/history"
	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/httpapi"
)

// login is a session as its holder knows it.
type login struct {
	*token // the newest
	spent  string
	unused string // the refresh token
}

// write makes one try at a call. Its other methods return what a success gives, or nothing.
func (t *Traffic) write(w history.Write, call func(context.Context, *history.Write) error) history.Write {
	return t.recordWrite(w, func(w *history.Write) {
		ctx, cancel := context.WithTimeout(t.ctx, callTimeout)
		defer cancel()
		err := call(ctx, w)
		problem, answered := errors.AsType[*httpapi.Problem](err)
		switch {
		case err == nil:
			w.Outcome = history.Done
			return
		case !answered || problem.Status == http.StatusServiceUnavailable:
			w.Outcome = history.Unknown
		case problem.Reason == string(history.InvalidGrant):
			w.Outcome = history.InvalidGrant
		default:
			w.Outcome = history.Unexpected
		}
		w.Detail = err.Error()
	})
}

func (t *Traffic) issue(via *Replica, request admin.IssueRequest, life time.Duration) (made *login) {
	request.AccessTTL, request.Roles = life.String(), []string{t.name("role")}
	w := history.Write{Kind: history.Issue, Target: history.Target{Subject: request.Subject}}
	if request.MaxSessions == 1 {
		w.Kind = history.Kick
	}
	t.write(w, func(ctx context.Context, w *history.Write) error {
		issued, err := via.Admin.Issue(ctx, request)
		if err != nil {
			return err
		}
		w.Session = &history.Session{
			Subject: request.Subject, Client: request.ClientID, Session: issued.SessionID, Roles: request.Roles[0],
			Login: history.Span{Start: w.Start, End: t.Now()},
		}
		made = &login{unused: issued.RefreshToken, token: &token{
			history.Token{Name: t.name("token"), Session: w.Session, Minted: w.Session.Login, Life: life, JWT: request.Format == "jwt"},
			issued.AccessToken,
		}}
		return nil
	})
	return made
}

func (t *Traffic) revoke(via *Replica, target history.Target, request admin.RevokeRequest) bool {
	return t.write(history.Write{Kind: history.Revoke, Target: target}, func(ctx context.Context, _ *history.Write) error {
		_, err := via.Admin.Revoke(ctx, request)
		return err
	}).Outcome == history.Done
}

func (t *Traffic) change(via *Replica, subject string) bool {
	w := history.Write{Kind: history.Change, Target: history.Target{Subject: subject}, Roles: t.name("role")}
	return t.write(w, func(ctx context.Context, w *history.Write) error {
		_, err := via.Admin.Change(ctx, subject, admin.ChangeRequest{Roles: &[]string{w.Roles}})
		return err
	}).Outcome == history.Done
}

// exchange presents a refresh token, and returns the answer's body too.
func (t *Traffic) exchange(via *Replica, w history.Write, refreshToken string) (history.Write, gjson.Result) {
	var answer gjson.Result
	w.Target = history.Target{Session: w.Session.Session}
	w = t.write(w, func(ctx context.Context, _ *history.Write) error {
		form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {refreshToken}}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, via.URL+"/oauth2/token", strings.NewReader(form.Encode()))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		response, err := t.oauth.RoundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if answer = gjson.ParseBytes(body); err != nil || response.StatusCode == http.StatusOK {
			return err
		}
		return &httpapi.Problem{Status: response.StatusCode, Reason: answer.Get("error").Str, Detail: response.Status + " " + answer.Get("error_description").Str}
	})
	return w, answer
}
