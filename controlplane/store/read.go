package store

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/shared/token"
)

// Load returns one session for each id, in at most two round trips.
func (s *Store) Load(ctx context.Context, ids []token.SessionID) ([]Session, error) {
	subjects := make([]token.SubjectTag, len(ids))
	for i, id := range ids {
		subjects[i] = id.Subject
	}
	hashes, err := s.loadSubjects(ctx, subjects)
	if err != nil {
		return nil, err
	}
	sessions := make([]Session, len(ids))
	for i, id := range ids {
		sessions[i] = hashes[i].session(id)
	}
	return sessions, s.fillSpilled(ctx, sessions)
}

func (s *Store) loadSubjects(ctx context.Context, subjects []token.SubjectTag) ([]sessionHash, error) {
	pipe := s.redis.Pipeline()
	replies := make([]*redis.MapStringStringCmd, len(subjects))
	for i, subject := range subjects {
		replies[i] = pipe.HGetAll(ctx, s.keys.subject(subject))
	}
	if err := readAll(ctx, pipe); err != nil {
		return nil, fmt.Errorf("read sessions: %w", err)
	}
	hashes := make([]sessionHash, len(subjects))
	for i, reply := range replies {
		hashes[i] = hashOf(reply)
	}
	return hashes, nil
}

// fillSpilled looks for each Absent session in a Hash of its own. The two reads
// need not be atomic: a session is written whole, and only ever goes from live to dead.
func (s *Store) fillSpilled(ctx context.Context, sessions []Session) error {
	type lookup struct {
		session *Session
		hash    *redis.MapStringStringCmd
		end     *redis.FloatSliceCmd
	}
	var lookups []lookup
	pipe := s.redis.Pipeline()
	for i := range sessions {
		if id := sessions[i].ID; sessions[i].Status == Absent {
			lookups = append(lookups, lookup{
				&sessions[i],
				pipe.HGetAll(ctx, s.keys.spilled(id)),
				pipe.ZMScore(ctx, s.keys.index(id.Subject), string(id.Serial[:])),
			})
		}
	}
	if err := readAll(ctx, pipe); err != nil {
		return fmt.Errorf("read spilled sessions: %w", err)
	}
	for _, l := range lookups {
		*l.session = hashOf(l.hash).session(l.session.ID)
		switch {
		case l.session.Status != Live:
		case l.end.Err() != nil:
			l.session.Status, l.session.Claims = Damaged, nil
		case l.end.Val()[0] == 0: // not in the index
			l.session.Status, l.session.Claims = Revoked, nil
		}
	}
	return nil
}

// readAll leaves the error for a key of the wrong type in that key's reply, so
// that the rest of the batch does not share its fate.
func readAll(ctx context.Context, pipe redis.Pipeliner) error {
	replies, err := pipe.Exec(ctx)
	for _, reply := range replies {
		if err == nil || isWrongType(err) {
			err = reply.Err()
		}
	}
	if isWrongType(err) {
		return nil
	}
	return err
}

func isWrongType(err error) bool { return redis.HasErrorPrefix(err, "WRONGTYPE") }

func hashOf(reply *redis.MapStringStringCmd) sessionHash {
	if reply.Err() != nil {
		return nil
	}
	return reply.Val()
}

// scanBatch keeps each step of a scan well under a millisecond of Redis's time.
const scanBatch = 256

// Scan returns a batch of all stored sessions, dead ones included, and where to
// go on; zero starts and ends a scan. A session that exists throughout is
// returned at least once.
func (s *Store) Scan(ctx context.Context, from uint64) (sessions []Session, next uint64, err error) {
	keys, next, err := s.redis.Scan(ctx, from, string(s.keys)+":s*", scanBatch).Result()
	if err != nil {
		return nil, 0, fmt.Errorf("scan sessions: %w", err)
	}
	var subjects []token.SubjectTag
	for _, key := range keys {
		if subject, ok := s.keys.parseSubject(key); ok {
			subjects = append(subjects, subject)
		} else if id, ok := s.keys.parseSpilled(key); ok {
			sessions = append(sessions, Session{ID: id, Status: Absent})
		}
	}
	if err := s.fillSpilled(ctx, sessions); err != nil {
		return nil, 0, err
	}
	hashes, err := s.loadSubjects(ctx, subjects)
	if err != nil {
		return nil, 0, err
	}
	for i, hash := range hashes {
		sessions = append(sessions, hash.sessions(subjects[i])...)
	}
	return sessions, next, nil
}
