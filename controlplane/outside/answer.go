package outside

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tokengate/tokengate/controlplane/provider"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
)

// A refusal is kept for a time between these.
const shortestRefusal, longestRefusal = 30 * time.Second, 60 * time.Second

// answer is what a provider said of a token, as the cache keeps it.
type answer struct {
	Sent   time.Time        `json:"sent"`   // the provider may have changed its mind at any time since
	Jitter float64          `json:"jitter"` // from 0 to 1
	Claims *provider.Claims `json:"claims,omitzero"`
	// Without claims.
	Reason string `json:"reason,omitempty"`
	Hint   string `json:"hint,omitempty"`
}

// ask calls the provider. A refusal is an answer, and not an error.
func (is *issuer) ask(ctx context.Context, text string) (*answer, error) {
	a := &answer{Sent: time.Now(), Jitter: rand.Float64()} //nolint:gosec // jitter need not be secret
	claims, err := is.provider.Introspect(ctx, text)
	is.introspections.observe(a.Sent, err)
	if err == nil {
		// What only the clock holds against a token is for each check to judge.
		if _, untimely := is.provider.Timely(claims, time.Now()); untimely != nil && refusalOf(untimely).Reason == reason.Invalid {
			err = untimely
		}
	}
	switch refusal := refusalOf(err); {
	case refusal != nil:
		a.Reason, a.Hint = refusal.Reason.String(), refusal.Hint
	case err != nil:
		return nil, err
	default:
		a.Claims = claims
	}
	return a, nil
}

func (a *answer) refusal() *provider.Refusal {
	return &provider.Refusal{Reason: reason.Named(a.Reason), Hint: a.Hint}
}

func (a *answer) between(least, most time.Duration) time.Time {
	return a.Sent.Add(least + time.Duration(a.Jitter*float64(most-least)))
}

// bound is when the answer stops counting.
func (a *answer) bound(is *issuer) time.Time {
	if a.Claims == nil {
		return a.between(shortestRefusal, longestRefusal)
	}
	return a.Sent.Add(is.Recheck)
}

// due is when a check of a live token starts a refresh. Proxies ask again before half of
// what is left has passed, so a token in use is refreshed before its bound.
func (a *answer) due(is *issuer) time.Time { return a.between(is.Recheck*2/5, is.Recheck*4/5) }

// life is how long the answer is kept. A token stays known past the bound, until it expires.
func (a *answer) life(is *issuer) time.Duration {
	if a.Claims == nil {
		return time.Until(a.bound(is))
	}
	return min(time.Until(a.Claims.Expires.Add(is.provider.Skew())), is.longestLife())
}

// longestLife is the longest that a token which exists now could be admitted.
func (is *issuer) longestLife() time.Duration { return is.MaxTokenTTL + 2*is.provider.Skew() }

// lookupID covers the whole text, as a JWT's payload says nothing of its signature.
func (is *issuer) lookupID(text string) token.Digest {
	return is.digest("lookup", string(is.answerTerms[:])+text)
}

// answerLabel has the token in it, so that even the secret does not open an answer. Some
// providers repeat the token there, as its jti.
func (is *issuer) answerLabel(text string) string {
	return "outside answer 1 " + string(is.answerTerms[:]) + text
}

func (s *Service) sealAnswer(is *issuer, text string, a *answer) ([]byte, error) {
	raw, err := json.Marshal(a, json.OmitZeroStructFields(true)) // or nil would come back as empty
	if err != nil {
		return nil, fmt.Errorf("encode a provider's answer: %w", err)
	}
	return s.ring.Seal(is.answerLabel(text), raw), nil
}

// openAnswer returns nil for anything that tokengate did not store for this token.
func (s *Service) openAnswer(is *issuer, text, sealed string) *answer {
	if sealed == "" {
		return nil
	}
	raw, ok := s.ring.Unseal(is.answerLabel(text), []byte(sealed))
	a := new(answer)
	if !ok || json.Unmarshal(raw, a) != nil || a.Claims == nil && reason.Named(a.Reason) == reason.None {
		return nil
	}
	return a
}
