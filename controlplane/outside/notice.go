package outside

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/controlplane/provider"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

// Channel is a way for providers to say that tokens are dead.
type Channel struct {
	name     string
	audience func(*issuer) []string
	verify   func(*provider.Provider, *provider.JWT, *provider.Keys, time.Time) (*provider.Notice, error)
}

// The channels.
var (
	Logouts = Channel{"back-channel logout", func(is *issuer) []string { return is.LogoutAudience }, (*provider.Provider).VerifyLogout}
	Events  = Channel{"session-revoked event", func(is *issuer) []string { return is.EventsAudience }, (*provider.Provider).VerifyEvent}
)

// IsKeyRefusal reports whether a notice was refused for its signature.
func IsKeyRefusal(err error) bool {
	return errors.Is(err, errNoSuchKey) || errors.Is(err, provider.ErrBadSignature)
}

// Receive acts on a notice for every issuer that accepts it, and returns once no proxy admits
// the tokens. The error is a *provider.Refusal if none does.
func (s *Service) Receive(ctx context.Context, channel Channel, text string) error {
	jwt, ok := provider.Peek(text)
	if !ok {
		return &provider.Refusal{Reason: reason.Malformed, Hint: "the notice is not a signed JWT"}
	}
	senders := where(s.issuers, func(is *issuer) bool { return is.signedAs(jwt) && len(channel.audience(is)) > 0 })
	if len(senders) == 0 {
		refusal := &provider.Refusal{Reason: reason.Issuer, Hint: "no issuer with the notice's iss is set to send a " + channel.name}
		s.log.refused(aNotice, refusal)
		return refusal
	}

	var refused, outage error
	var accepted bool
	var longest time.Duration
	for _, is := range senders {
		lease, err := s.receiveFor(ctx, is, channel, jwt)
		switch refusal := refusalOf(err); {
		case err == nil:
			accepted, longest = true, max(longest, lease)
		case refusal == nil:
			outage = err
		case refused == nil || refusal.Reason != reason.Audience: // which only says that it was for another
			refused = err
		}
	}
	if outage != nil || !accepted {
		return cmp.Or(outage, refused)
	}
	// A replay waits too, as the first delivery may still be waiting.
	return s.own.Outlast(longest).Wait(ctx)
}

func (s *Service) receiveFor(ctx context.Context, is *issuer, channel Channel, jwt *provider.JWT) (lease time.Duration, err error) {
	notice, err := s.verifyNotice(ctx, is, channel, jwt)
	if refusal := refusalOf(err); refusal != nil {
		is.log.refused(aNotice, refusal)
	}
	if notice == nil {
		return 0, err
	}
	trait, value := BySubject, notice.Subject
	if notice.TokenID != "" {
		trait, value = ByTokenID, notice.TokenID
	} else if notice.SessionID != "" {
		trait, value = BySession, notice.SessionID
	}
	denials := []store.Denial{is.denial(trait, value, notice.At)} // not now, or a replay would end later logins
	if trait == BySession && notice.Subject != "" {
		denials = append(denials, is.denial(bySessionless, notice.Subject, notice.At))
	}
	for i := range denials {
		denials[i].Notice = true
	}
	news, lease, err := s.store.Deny(ctx, denials...)
	if news || err != nil {
		s.own.Audit.Attempted(ctx, err, audit.Revoke, slog.String("issuer", is.Name), is.audited(trait, value), slog.String("reason", channel.name))
	}
	return lease, err
}

// screenNotice bounds what forgeries cost, to one core and a few reads of Redis. A plain
// rate limit would let them crowd out real notices, which a provider may never send again.
func (s *Service) screenNotice(is *issuer, channel Channel, jwt *provider.JWT) error {
	s.screening.Lock()
	defer s.screening.Unlock()
	switch _, err := channel.verify(is.provider, jwt, is.heldKeys().keys, time.Now()); {
	case err == nil, is.doubtfulNotices.Allow(): // Redis may have newer keys
		return nil
	case errors.Is(err, provider.ErrUnknownKey):
		return OutageError(reason.Overloaded)
	default:
		return err
	}
}

// verifyNotice returns nil for a good notice that revokes nothing.
func (s *Service) verifyNotice(ctx context.Context, is *issuer, channel Channel, jwt *provider.JWT) (notice *provider.Notice, err error) {
	if err := s.screenNotice(is, channel, jwt); err != nil {
		return nil, err
	}
	var t ticket
	err = poll(ctx, wire.MaxPending, reason.IssuerDown, func() (bool, error) {
		set, err := s.readKeySet(ctx, is)
		if err != nil {
			return false, err
		}
		if notice, err = channel.verify(is.provider, jwt, set.view.keys, time.Now()); !errors.Is(err, provider.ErrUnknownKey) {
			return true, err
		}
		err = s.seekKey(ctx, is, set, &t)
		t.isPoll = true
		return false, err
	})
	return notice, err
}
