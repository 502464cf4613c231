package sessions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/tokengate/tokengate/controlplane/audit"
	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
)

// The reasons for which an exchange is refused, beside a dead token.
const (
	ErrWrongClient Refusal = "the token was not issued to this client"
	ErrReplayed    Refusal = "the token had been used before, so its session has been ended"
)

var errUnknowable = errors.New("the stored session or keys cannot be read")

func deadToken(why reason.Reason) Refusal { return Refusal("the token is not usable: " + why.String()) }

// Refresh exchanges a refresh token for new tokens (RFC 9700, section 4.14.2). The client
// has been authenticated, or is empty. Any error but a Refusal means "try again".
func (s *Service) Refresh(ctx context.Context, text, client, scope string) (Tokens, error) {
	session, err := s.refreshable(ctx, text, client)
	if err != nil {
		return Tokens{}, err
	}
	claims, now := session.Claims, wholeMillisecond()
	rotation := &store.Rotation{Session: session, Presented: token.DigestOf(text), Idles: idlesAfter(claims, now), Grace: s.Grace}
	// A spent token needs no successors, and no mistake in its request may save the session.
	var tokens Tokens
	if rotation.Presented == session.Refresh {
		if tokens, err = s.prepare(rotation, text, scope, now); err != nil {
			return Tokens{}, err
		}
	}

	result, err := s.Store.Rotate(ctx, rotation, now)
	switch {
	case err != nil:
		return Tokens{}, err
	case result.Outcome == store.Dead:
		return Tokens{}, s.endedMeanwhile(ctx, session.ID)
	case result.Outcome == store.Replayed:
		s.Audit.Done(ctx, audit.Reuse, about(session.ID, claims, slog.String("reason", "a spent refresh token was presented"))...)
		return Tokens{}, cmp.Or[error](s.Outlast(result.Lease).Wait(ctx), ErrReplayed)
	case result.Outcome == store.Repeated:
		if tokens, err = s.unsealSuccessor(session.ID, text, result.Sealed); err != nil {
			return Tokens{}, err
		}
	case result.Outcome != store.Rotated:
		return Tokens{}, fmt.Errorf("rotate tokens: unknown outcome %q", result.Outcome)
	}
	s.Audit.Done(ctx, audit.Refresh, about(session.ID, claims, slog.Bool("repeated", result.Outcome == store.Repeated))...)
	return tokens, nil
}

// refreshable returns the live session of a refresh token, which may be a spent one.
func (s *Service) refreshable(ctx context.Context, text, client string) (*store.Session, error) {
	screened := s.screen(text, question{expected: func(kind token.Kind) bool { return kind == token.Refresh }}, time.Now())
	if screened.Refusal.IsOutage() {
		return nil, errUnknowable
	} else if !screened.Live() {
		return nil, deadToken(screened.Refusal)
	}
	session, err := s.load(ctx, screened.Token.Session)
	if err != nil {
		return nil, err
	}
	switch why := whyDead(session, time.Now()); {
	case session.Status == store.Reused:
		return nil, s.endedMeanwhile(ctx, session.ID)
	case why != reason.None:
		return nil, deadToken(why)
	case session.Claims.ClientId != client:
		return nil, ErrWrongClient
	}
	return session, nil
}

func (s *Service) load(ctx context.Context, id token.SessionID) (*store.Session, error) {
	stored, err := s.Store.Load(ctx, []token.SessionID{id})
	switch {
	case err != nil:
		return nil, err
	case stored[0].Status == store.Damaged:
		return nil, errUnknowable
	}
	return &stored[0], nil
}

// endedMeanwhile refuses a token whose session another replay may have just ended. That
// one may still be waiting, so this one waits too.
func (s *Service) endedMeanwhile(ctx context.Context, id token.SessionID) error {
	return cmp.Or[error](s.endForHolder(ctx, id, "", ""), deadToken(reason.Revoked))
}

// prepare makes the successors, and adds them to the rotation.
func (s *Service) prepare(rotation *store.Rotation, presented, asked string, now time.Time) (Tokens, error) {
	claims := rotation.Session.Claims
	scope, err := refreshScope(claims, asked)
	if err != nil {
		return Tokens{}, err
	}
	if scope != claims.Scope {
		rotation.Scope = scope
	}
	tokens, err := s.mint(rotation.Session, scope, milliseconds(claims.Terms.GetAccessMs()), true, now)
	if err != nil {
		return Tokens{}, err
	}
	rotation.Access, rotation.Refresh, rotation.AccessEnds = token.DigestOf(tokens.Access), token.DigestOf(tokens.Refresh), tokens.AccessEnds

	successor := &record.Successor{AccessToken: tokens.Access, RefreshToken: tokens.Refresh, AccessEndsUnixMs: tokens.AccessEnds.UnixMilli(), Scope: scope}
	raw, err := successor.MarshalVT()
	if err != nil {
		return Tokens{}, fmt.Errorf("encode successor: %w", err)
	}
	// Sealed under the spent token, which is stored nowhere: Redis and the secret together do not open it.
	rotation.Sealed = s.Keys.Seal(presented, raw)
	return tokens, nil
}

func (s *Service) unsealSuccessor(id token.SessionID, presented string, sealed []byte) (Tokens, error) {
	successor := new(record.Successor)
	raw, ok := s.Keys.Unseal(presented, sealed)
	if !ok || successor.UnmarshalVT(raw) != nil {
		return Tokens{}, errors.New("the successor was sealed under a secret that this replica lacks")
	}
	ends := time.UnixMilli(successor.AccessEndsUnixMs)
	return Tokens{
		Session: id, Access: successor.AccessToken, Refresh: successor.RefreshToken, Scope: successor.Scope,
		AccessEnds: ends, ExpiresIn: int64(max(time.Until(ends), 0) / time.Second),
	}, nil
}
