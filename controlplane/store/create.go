package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tokengate/tokengate/shared/token"
)

// The reasons for which a session is not created.
var (
	ErrBlocked   = errors.New("the subject is blocked")
	ErrAtLimit   = errors.New("the subject has as many sessions as it may")
	ErrCodeSpent = errors.New("the code has been used")
	ErrWithdrawn = errors.New("the code was withdrawn by a later revocation or change")
)

var createRefusals = map[any]error{"blocked": ErrBlocked, "full": ErrAtLimit, "spent": ErrCodeSpent, "withdrawn": ErrWithdrawn}

// Conditions are what a new session must meet. The zero value sets none.
type Conditions struct {
	MaxSessions   int64         // of the subject, with this one
	RefuseAtLimit bool          // rather than end the oldest
	Code          *token.Digest // an authorization code that it spends
}

// Creation is what it took to create a session.
type Creation struct {
	Kicked []token.SessionID
	// MoreKicked is set if a run whose answer was lost may have kicked others.
	MoreKicked bool
	Lease      time.Duration // as in a Revocation
}

// Create stores a live session and logs its token's fingerprint. Sessions may have
// been kicked even if it fails.
func (s *Store) Create(ctx context.Context, session *Session, conditions Conditions, now time.Time) (Creation, error) {
	call, err := s.createCall(session, conditions, now)
	if err != nil {
		return Creation{}, err
	}
	var creation Creation
	subject := session.ID.Subject
	if conditions.MaxSessions > 0 {
		_, err = s.settle(ctx, subject, math.MaxInt64, now)
	}
	// Room is made a batch at a time, and the session is stored only once there is some.
	for err == nil {
		var outcome any
		switch outcome, err = s.tryCreate(ctx, subject, call, &creation, now); outcome {
		case "created":
			s.created.Add(1)
			return creation, err
		case "repeated": // the first answer was lost
			s.created.Add(1)
			creation.MoreKicked = conditions.MaxSessions > 0
			return creation, err
		case "unsettled":
			err = s.settleIndex(ctx, subject, "", now)
		case "again", nil:
		default:
			return creation, cmp.Or(createRefusals[outcome], fmt.Errorf("store session: the script answered %v", outcome))
		}
	}
	return creation, fmt.Errorf("store session: %w", err)
}

// Created returns how many sessions this store has created since it was opened.
func (s *Store) Created() uint64 { return s.created.Load() }

func (s *Store) createCall(session *Session, conditions Conditions, now time.Time) (scriptCall, error) {
	claims, err := session.Claims.MarshalVT()
	if err != nil {
		return scriptCall{}, fmt.Errorf("encode claims: %w", err)
	}
	id, shard := session.ID, shardOf(session.ID.Subject)
	call := s.subjectCall(id.Subject, Change{Issued, session.Digest.Fingerprint()}.encode(), now)
	call.keys = append(call.keys, s.keys.spilled(id), s.keys.standing(id.Subject), s.keys.counters(shard), s.keys.crowded(shard))
	call.args = append(call.args, id.Subject[:], id.Serial[:], session.encodeState(), claims, conditions.MaxSessions, conditions.RefuseAtLimit)
	if conditions.Code != nil {
		call.keys = append(call.keys, s.keys.code(TokenRef{id, *conditions.Code}))
		call.args = append(call.args, cutoffName(session.Claims.ClientId))
	}
	return call, nil
}

func (s *Store) tryCreate(ctx context.Context, subject token.SubjectTag, call scriptCall, creation *Creation, now time.Time) (outcome any, err error) {
	replies, err := s.runBatched(ctx, createSession, call)
	if err != nil {
		return nil, err
	}
	reply, _ := replies[0].Slice()
	var kicked []token.SessionID
	for _, serial := range reply[2:] {
		kicked = append(kicked, idOf(subject, serial))
	}
	creation.Kicked, creation.Lease = append(creation.Kicked, kicked...), milliseconds(reply[1])
	// They are dead already, so a failure here costs only memory.
	_ = s.bury(ctx, kicked, Kicked, now)
	return reply[0], nil
}

// subjectCall has the keys and arguments of sessions.lua.
func (s *Store) subjectCall(subject token.SubjectTag, change []byte, now time.Time) scriptCall {
	const room = 12
	shard := shardOf(subject)
	return scriptCall{
		keys: append(make([]string, 0, room), s.keys.log(shard), s.keys.leases(shard), s.keys.subject(subject), s.keys.index(subject), s.keys.births(subject)),
		args: withRandomness(change, now.UnixMilli()),
	}
}

func milliseconds(reply any) time.Duration {
	n, _ := reply.(int64)
	return time.Duration(n) * time.Millisecond
}
