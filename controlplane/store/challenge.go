package store

import (
	"context"
	"fmt"
	"time"

	"github.com/tokengate/tokengate/shared/token"
)

// AnswerChallenge marks a login challenge as answered, for as long as it lasts. It
// reports false if it had been.
func (s *Store) AnswerChallenge(ctx context.Context, challenge token.Digest, lasts time.Duration) (bool, error) {
	first, err := s.run(ctx, answerChallenge, scriptCall{[]string{s.keys.challenge(challenge)}, withRandomness(lasts.Milliseconds())}).Bool()
	if err != nil {
		return false, fmt.Errorf("answer challenge: %w", err)
	}
	return first, nil
}

// ChallengeAnswered reports whether AnswerChallenge has been called.
func (s *Store) ChallengeAnswered(ctx context.Context, challenge token.Digest) (bool, error) {
	pipe := commands()
	marks := pipe.Exists(ctx, s.keys.challenge(challenge))
	if err := s.read(ctx, pipe); err != nil {
		return false, fmt.Errorf("read challenge: %w", err)
	}
	return marks.Val() > 0, nil
}
