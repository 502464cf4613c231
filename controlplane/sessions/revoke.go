package sessions

import (
	"context"
	"log/slog"
	"time"

	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/controlplane/keyring"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

// Revocation is a stored change that proxies may not have heard of yet.
type Revocation struct {
	Count       *int      // of the sessions that were live, where known
	EffectiveAt time.Time // from then on, every proxy goes by it
}

// Wait returns once the revocation holds everywhere.
func (r Revocation) Wait(ctx context.Context) error {
	select {
	case <-time.After(time.Until(r.EffectiveAt)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Outlast dates a change. A sync that missed it was sent before it was stored, so that
// sync's lease is over one lease from now. This holds when nothing was found too:
// another revoke may have got there first and still be waiting.
func (s *Service) Outlast(longest time.Duration) Revocation {
	lease := max(longest, s.Lease)
	margin := wire.Drift(lease) + 5*time.Millisecond
	return Revocation{EffectiveAt: time.Now().Add(lease + margin)}
}

// counted audits and dates a change whose extent the store has counted.
func (s *Service) counted(ctx context.Context, event audit.Event, stored store.Revocation, err error, details ...slog.Attr) (Revocation, error) {
	revocation := s.Outlast(stored.Lease)
	if !stored.Uncounted {
		revocation.Count, details = &stored.Count, append(details, slog.Int("sessions", stored.Count))
	}
	if event != "" {
		s.Audit.Attempted(ctx, err, event, details...)
	}
	return revocation, err
}

// RevokeToken ends the session of any token that it ever had, so a logout works with
// one that has expired or been refreshed.
func (s *Service) RevokeToken(ctx context.Context, t token.Token, text, why string) (Revocation, error) {
	if own, err := s.ownsToken(ctx, t, text); !own {
		return s.counted(ctx, audit.Revoke, store.Revocation{}, err, slog.String("session_id", t.Session.String()), slog.String("reason", why))
	}
	return s.RevokeSession(ctx, t.Session, why)
}

// ownsToken reports whether the session that a token names ever had it.
func (s *Service) ownsToken(ctx context.Context, t token.Token, text string) (bool, error) {
	if s.prove(t, text) != keyring.Forged {
		return true, nil
	}
	// Another replica may have a secret that this one has yet to hear of.
	stored, err := s.Store.Load(ctx, []token.SessionID{t.Session})
	digest := token.DigestOf(text)
	return err == nil && (digest == stored[0].Digest || digest == stored[0].Refresh), err
}

// RevokeOwn is RevokeToken for a client, which has been authenticated or is empty. It
// passes over what is no token (RFC 7009, section 2.2).
func (s *Service) RevokeOwn(ctx context.Context, text, client string) error {
	t, err := token.Parse(text)
	if err != nil || t.Kind == token.Code {
		return nil //nolint:nilerr // as the RFC asks
	}
	if own, err := s.ownsToken(ctx, t, text); !own {
		return err
	}
	session, err := s.load(ctx, t.Session)
	switch {
	case err != nil:
		return err
	case session.Status == store.Absent:
		// A stream that it admitted may still be open. There is no fence, or an old token could spoil its subject's logins.
		return s.shareEnding(ctx, t.Session.String()+"absent", func() (Revocation, error) {
			stored, err := s.Store.RecheckSession(ctx, t.Session, time.Now())
			return s.Outlast(stored.Lease), err
		})
	case session.Status == store.Live && session.Claims.ClientId != client:
		return ErrWrongClient
	}
	// A dead session has no claims to say whose it was, and ending it again harms nobody.
	return s.endForHolder(ctx, t.Session, audit.Revoke, "its holder asked")
}

// endForHolder ends a session and waits. An empty event is not audited.
func (s *Service) endForHolder(ctx context.Context, id token.SessionID, event audit.Event, why string) error {
	return s.shareEnding(ctx, id.String()+string(event), func() (Revocation, error) { return s.endSession(ctx, id, event, why) })
}

// shareEnding calls end and waits. Calls that overlap share the work, or anyone with
// one dead token could flood the change log.
func (s *Service) shareEnding(ctx context.Context, name string, end func() (Revocation, error)) error {
	_, err, _ := s.ending.Do(name, func() (any, error) {
		revocation, err := end()
		if err != nil {
			return nil, err
		}
		return nil, revocation.Wait(ctx)
	})
	return err
}

// RevokeSession ends a session.
func (s *Service) RevokeSession(ctx context.Context, id token.SessionID, why string) (Revocation, error) {
	return s.endSession(ctx, id, audit.Revoke, why)
}

func (s *Service) endSession(ctx context.Context, id token.SessionID, event audit.Event, why string) (Revocation, error) {
	stored, err := s.Store.RevokeSession(ctx, id, time.Now())
	return s.counted(ctx, event, stored, err, about(id, stored.Claims, slog.String("reason", why))...)
}

// Selection is some or all of a subject's sessions.
type Selection struct {
	Subject          string
	Device, ClientID string           // if not empty, only those with it
	Except           *token.SessionID // one of the subject's
}

func (sel *Selection) matches(session *store.Session) bool {
	return (sel.Device == "" || session.Claims.Device == sel.Device) &&
		(sel.ClientID == "" || session.Claims.ClientId == sel.ClientID) &&
		(sel.Except == nil || session.ID != *sel.Except)
}

// RevokeSubject ends the selected sessions that there are now, and blocks all the
// subject's logins for a time, which may be zero.
func (s *Service) RevokeSubject(ctx context.Context, sel Selection, block time.Duration, why string) (Revocation, error) {
	details := []slog.Attr{
		slog.String("subject", sel.Subject), slog.String("device", sel.Device), slog.String("client_id", sel.ClientID), slog.String("reason", why),
	}
	var spared *token.Serial
	if sel.Except != nil {
		spared, details = &sel.Except.Serial, append(details, slog.String("except_session_id", sel.Except.String()))
	}
	if block > 0 {
		details = append(details, slog.String("block_for", block.String()))
	}

	// The fence comes first, so that no login slips in between the two.
	subject, now := token.TagOf(sel.Subject), time.Now()
	var stored store.Revocation
	err := s.Store.Fence(ctx, subject, block, now)
	switch {
	case err != nil:
	case sel.Device == "" && sel.ClientID == "":
		stored, err = s.Store.RevokeSubject(ctx, subject, spared, now)
	default:
		stored, err = s.Store.RevokeMatching(ctx, subject, sel.matches, now)
	}
	return s.counted(ctx, audit.Revoke, stored, err, details...)
}

// Unblock lets a subject log in again.
func (s *Service) Unblock(ctx context.Context, subject string) error {
	err := s.Store.Unblock(ctx, token.TagOf(subject))
	s.Audit.Attempted(ctx, err, audit.Unblock, slog.String("subject", subject))
	return err
}

// RevokeClient ends every session that a client has now, its users' included.
func (s *Service) RevokeClient(ctx context.Context, client, why string) (Revocation, error) {
	lease, err := s.Store.RevokeClient(ctx, client)
	s.Audit.Attempted(ctx, err, audit.Revoke, slog.String("client_id", client), slog.String("reason", why))
	return s.Outlast(lease), err
}

// RevokeAll ends every session that there is now.
func (s *Service) RevokeAll(ctx context.Context, why string) (Revocation, error) {
	lease, err := s.Store.RevokeAll(ctx)
	s.Audit.Attempted(ctx, err, audit.Revoke, slog.Bool("all", true), slog.String("reason", why))
	return s.Outlast(lease), err
}

// RecheckAll has every proxy ask again about every token.
func (s *Service) RecheckAll(ctx context.Context) (Revocation, error) {
	stored, err := s.Store.RecheckAll(ctx, time.Now())
	return s.Outlast(stored.Lease), err
}
