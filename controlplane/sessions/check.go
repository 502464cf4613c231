package sessions

import (
	"context"
	"time"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
)

// Verdict is what a check found.
type Verdict struct {
	Refusal reason.Reason  // None for a live token
	Session *store.Session // of a live token
}

// Check judges tokens. It returns an error if it could not find out.
func (s *Service) Check(ctx context.Context, texts []string) ([]Verdict, error) {
	verdicts := make([]Verdict, len(texts))
	ids := make([]token.SessionID, 0, len(texts))
	now := time.Now()
	for i, text := range texts {
		switch t, err := token.Parse(text); {
		case err != nil:
			verdicts[i].Refusal = reason.Malformed
		case t.Expiry <= now.UnixMilli():
			verdicts[i].Refusal = reason.Expired
		case !s.secrets.signed(&t):
			verdicts[i].Refusal = reason.Unknown
		default:
			ids = append(ids, t.Session)
		}
	}

	stored, err := s.store.Load(ctx, ids)
	if err != nil {
		return nil, err
	}
	now = time.Now()
	for i, text := range texts {
		if verdicts[i].Refusal == reason.None {
			verdicts[i], stored = judge(&stored[0], token.DigestOf(text), now), stored[1:]
		}
	}
	return verdicts, nil
}

func judge(session *store.Session, digest token.Digest, now time.Time) Verdict {
	switch {
	case session.Status == store.Damaged:
		return Verdict{Refusal: reason.StoreDown}
	case session.Status == store.Absent, session.Digest != digest:
		return Verdict{Refusal: reason.Unknown}
	case session.Status == store.Revoked:
		return Verdict{Refusal: reason.Revoked}
	case !session.LiveAt(now):
		return Verdict{Refusal: reason.Expired}
	}
	return Verdict{Session: session}
}
