package store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tokengate/tokengate/shared/token"
)

// Place is a session's place in its subject's list, which is ordered by deadline.
// The zero Place comes before all others.
type Place struct {
	DeadlineUnixMs int64
	Serial         token.Serial
}

func placeOf(s Session) Place { return Place{s.Deadline().UnixMilli(), s.ID.Serial} }

func (p Place) compare(q Place) int {
	return cmp.Or(cmp.Compare(p.DeadlineUnixMs, q.DeadlineUnixMs), bytes.Compare(p.Serial[:], q.Serial[:]))
}

// SubjectPage is a part of a subject's live sessions.
type SubjectPage struct {
	Sessions []Session
	Next     *Place // nil on the last page
	Total    int
}

// ListSubject returns up to limit live sessions that come after a place.
func (s *Store) ListSubject(ctx context.Context, subject token.SubjectTag, after Place, limit int, now time.Time) (SubjectPage, error) {
	if _, err := s.settle(ctx, subject, math.MaxInt64, now); err != nil {
		return SubjectPage{}, err
	}
	sessions, err := s.loadInline(ctx, subject)
	if err != nil {
		return SubjectPage{}, err
	}
	dead := func(session Session) bool { return !session.LiveAt(now) }
	sessions = slices.DeleteFunc(sessions, dead)

	// One more than the limit shows whether another page follows.
	spilled, spilledTotal, err := s.listIndex(ctx, subject, after, limit+1, now)
	if err != nil {
		return SubjectPage{}, fmt.Errorf("list sessions: %w", err)
	}
	page := SubjectPage{Total: len(sessions) + spilledTotal}

	sessions = slices.DeleteFunc(append(sessions, spilled...), func(session Session) bool { return placeOf(session).compare(after) <= 0 })
	slices.SortFunc(sessions, func(a, b Session) int { return placeOf(a).compare(placeOf(b)) })
	if len(sessions) > limit {
		sessions, page.Next = sessions[:limit], new(placeOf(sessions[limit-1]))
	}
	if err := s.complete(ctx, sessions, new(editions)); err != nil {
		return SubjectPage{}, err
	}
	page.Sessions = slices.DeleteFunc(sessions, dead)
	return page, nil
}

// listIndex returns, as Absent sessions, at least count of the unexpired members
// that come after a place, if there are as many. It may add some from before it.
func (s *Store) listIndex(ctx context.Context, subject token.SubjectTag, after Place, count int, now time.Time) ([]Session, int, error) {
	key, unexpired := s.keys.index(subject), now.UnixMilli()+1
	from := strconv.FormatInt(max(after.DeadlineUnixMs, unexpired), 10)

	pipe := commands()
	total := pipe.ZCount(ctx, key, strconv.FormatInt(unexpired, 10), "+inf")
	ties := pipe.ZCount(ctx, key, from, from)
	if err := s.exec(ctx, pipe); err != nil || total.Val() == 0 {
		return nil, 0, err
	}
	pipe = commands()
	members := pipe.ZRangeByScoreWithScores(ctx, key, &redis.ZRangeBy{Min: from, Max: "+inf", Count: int64(count) + ties.Val()})
	err := s.exec(ctx, pipe)
	sessions := make([]Session, len(members.Val()))
	for i, member := range members.Val() {
		sessions[i] = Session{ID: idOf(subject, member.Member), Status: Absent, Ends: time.UnixMilli(int64(member.Score))}
	}
	return sessions, int(total.Val()), err
}

// idOf returns the session that a member of a subject's index stands for.
func idOf(subject token.SubjectTag, member any) token.SessionID {
	id := token.SessionID{Subject: subject}
	serial, _ := member.(string)
	copy(id.Serial[:], serial)
	return id
}
