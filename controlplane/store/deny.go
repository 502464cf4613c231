package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/token"
)

// Mark is the digest of something that outside tokens have, such as an issuer's subject.
// It names a deny entry.
type Mark token.Digest

// Hash is how the change log names a mark.
func (m Mark) Hash() uint64 { return binary.BigEndian.Uint64(m[len(m)-8:]) }

func (m Mark) changed() []byte { return Change{Changed, m.Hash()}.encode() }

// Cutoff denies the tokens that were issued in that Unix second or before it.
type Cutoff int64

// The cutoffs that are no time.
const (
	NoCutoff      Cutoff = 0
	DamagedCutoff Cutoff = -1 // the entry cannot be read
	Forever       Cutoff = 1 << 40
)

// Denial is a deny entry to be written.
type Denial struct {
	Mark   Mark
	Cutoff Cutoff
	Life   time.Duration
	// Notice is set if the provider dated the cutoff. It is then taken as it is, and a repeat is not logged.
	Notice bool
}

// Deny writes deny entries. It reports whether any cutoff rose, and the longest lease.
func (s *Store) Deny(ctx context.Context, denials ...Denial) (news bool, lease time.Duration, err error) {
	calls := make([]scriptCall, len(denials))
	for i, d := range denials {
		shard := shardOfDigest(token.Digest(d.Mark))
		ending := &record.Ending{Mark: d.Mark[:], LapsesUnixMs: time.Now().Add(d.Life).UnixMilli()}
		calls[i] = scriptCall{
			[]string{s.keys.log(shard), s.keys.leases(shard), s.keys.deny(d.Mark)},
			withRandomness(Change{Changed, d.Mark.Hash()}.encodeWith(ending), int64(d.Cutoff), d.Life.Milliseconds(), d.Notice),
		}
	}
	replies, err := s.runBatched(ctx, denyTokens, calls...)
	if err != nil {
		return false, 0, fmt.Errorf("store revocation: %w", err)
	}
	for _, reply := range replies {
		values, err := reply.Int64Slice()
		if err != nil {
			return false, 0, fmt.Errorf("store revocation: %w", err)
		}
		news, lease = news || values[0] == 1, max(lease, milliseconds(values[1]))
	}
	return news, lease, nil
}

// Standing is what a check of outside tokens must read afresh.
type Standing struct {
	Cutoffs map[Mark]Cutoff
	Keys    map[token.Digest]KeyState
}

// ReadStanding reads deny entries and the states of key sets, in one round trip.
func (s *Store) ReadStanding(ctx context.Context, marks []Mark, keySets []token.Digest) (*Standing, error) {
	pipe := commands()
	cutoffs, states := make(map[Mark]*redis.StringCmd, len(marks)), map[token.Digest]*redis.SliceCmd{}
	for _, mark := range marks {
		if cutoffs[mark] == nil {
			cutoffs[mark] = pipe.HGet(ctx, s.keys.deny(mark), "cutoff")
		}
	}
	for _, id := range keySets {
		if states[id] == nil {
			_, status, lock := s.keys.jwks(id)
			states[id] = pipe.MGet(ctx, status, lock)
		}
	}
	if err := s.read(ctx, pipe); err != nil {
		return nil, fmt.Errorf("read deny entries: %w", err)
	}

	standing := &Standing{map[Mark]Cutoff{}, make(map[token.Digest]KeyState, len(states))}
	for mark, reply := range cutoffs {
		if cutoff := cutoffOf(reply.Int64()); cutoff != NoCutoff {
			standing.Cutoffs[mark] = cutoff
		}
	}
	for id, reply := range states {
		standing.Keys[id] = keyStateOf(reply)
	}
	return standing, nil
}

// NoteAhead records, for each mark, the date of a token that is still to come. It brings
// the marks' cutoffs up to date, since a revoke that came first could not see the date.
func (s *Store) NoteAhead(ctx context.Context, dates map[Mark]time.Time, standing *Standing) error {
	var marks []Mark
	var calls []scriptCall
	for mark, date := range dates {
		marks = append(marks, mark)
		calls = append(calls, scriptCall{[]string{s.keys.deny(mark)}, withRandomness(date.Unix(), time.Until(date).Milliseconds())})
	}
	replies, err := s.runBatched(ctx, noteAhead, calls...)
	if err != nil {
		return fmt.Errorf("note tokens dated ahead: %w", err)
	}
	for i, reply := range replies {
		standing.Cutoffs[marks[i]] = cutoffOf(reply.Int64())
	}
	return nil
}

func cutoffOf(seconds int64, err error) Cutoff {
	switch {
	case errors.Is(err, redis.Nil):
		return NoCutoff
	case err != nil || seconds < 0:
		return DamagedCutoff
	}
	return Cutoff(seconds)
}
