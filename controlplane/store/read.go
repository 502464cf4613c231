package store

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/shared/token"
)

// kickedScore marks, in an index, a session that has been kicked but not yet buried.
const kickedScore = -1

// Load returns one session for each id, usually in one round trip.
func (s *Store) Load(ctx context.Context, ids []token.SessionID) ([]Session, error) {
	subjects := make([]token.SubjectTag, len(ids))
	for i, id := range ids {
		subjects[i] = id.Subject
	}
	hashes, seen, err := s.readSubjects(ctx, subjects)
	if err != nil {
		return nil, err
	}
	sessions := make([]Session, len(ids))
	for i, id := range ids {
		sessions[i] = hashOf(hashes[id.Subject]).session(id)
	}
	return sessions, s.complete(ctx, sessions, seen)
}

// loadInline returns all the sessions in some subjects' Hashes.
func (s *Store) loadInline(ctx context.Context, subjects ...token.SubjectTag) ([]Session, error) {
	hashes, seen, err := s.readSubjects(ctx, subjects)
	if err != nil {
		return nil, err
	}
	var sessions []Session
	for _, subject := range subjects {
		sessions = append(sessions, hashOf(hashes[subject]).sessions(subject)...)
	}
	return sessions, s.applyCutoffs(ctx, sessions, seen)
}

// readSubjects reads each subject's Hash once, and its shard's edition in the same round trip.
func (s *Store) readSubjects(ctx context.Context, subjects []token.SubjectTag) (map[token.SubjectTag]*redis.MapStringStringCmd, *editions, error) {
	pipe, seen := commands(), new(editions)
	hashes := make(map[token.SubjectTag]*redis.MapStringStringCmd, len(subjects))
	for _, subject := range subjects {
		if hashes[subject] == nil {
			hashes[subject] = pipe.HGetAll(ctx, s.keys.subject(subject))
			s.askEdition(ctx, pipe, seen, subject)
		}
	}
	if err := s.read(ctx, pipe); err != nil {
		return nil, nil, fmt.Errorf("read sessions: %w", err)
	}
	return hashes, seen, nil
}

// complete looks for each Absent session in a Hash of its own, and applies the
// cutoffs. The reads need not be atomic: a session never moves, and never comes back to life.
func (s *Store) complete(ctx context.Context, sessions []Session, seen *editions) error {
	type lookup struct {
		session *Session
		hash    *redis.MapStringStringCmd
		score   *redis.FloatSliceCmd
	}
	var lookups []lookup
	pipe := commands()
	for i := range sessions {
		id := sessions[i].ID
		s.askEdition(ctx, pipe, seen, id.Subject)
		if sessions[i].Status == Absent {
			// The index comes first, as burying a session takes it out of there.
			score := pipe.ZMScore(ctx, s.keys.index(id.Subject), string(id.Serial[:]))
			lookups = append(lookups, lookup{&sessions[i], pipe.HGetAll(ctx, s.keys.spilled(id)), score})
		}
	}
	if err := s.read(ctx, pipe); err != nil {
		return fmt.Errorf("read spilled sessions: %w", err)
	}
	for _, l := range lookups {
		*l.session = hashOf(l.hash).session(l.session.ID)
		switch {
		case l.session.Status != Live:
		case l.score.Err() != nil:
			l.session.Status, l.session.Claims = Damaged, nil
		case l.score.Val()[0] == kickedScore:
			l.session.Status, l.session.Claims = Kicked, nil
		case l.score.Val()[0] == 0: // not in the index
			l.session.Status, l.session.Claims = Revoked, nil
		}
	}
	return s.applyCutoffs(ctx, sessions, seen)
}

func hashOf(reply *redis.MapStringStringCmd) sessionHash {
	if reply.Err() != nil {
		return nil
	}
	return reply.Val()
}
