package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/token"
)

// Ending is what a log entry says was revoked: an encoded record.Ending, or nothing.
// Writing one back is safe at any later time, and ends nothing that began after it.
type Ending string

// encodeWith is encode for a change that revokes. A script may add fields at the end.
func (c Change) encodeWith(ending *record.Ending) []byte {
	raw, _ := ending.MarshalVT() // it cannot fail
	return append(c.encode(), raw...)
}

func endingOf(subject token.SubjectTag, ids []token.SessionID) *record.Ending {
	ending := &record.Ending{Subject: subject[:]}
	for _, id := range ids {
		ending.Serials = append(ending.Serials, id.Serial[:])
	}
	return ending
}

// writeBackWidth lets reads share round trips.
const writeBackWidth = 32

// WriteBack revokes again what Redis may have lost of one shard's log, and then has
// every proxy ask again about every token.
func (s *Store) WriteBack(ctx context.Context, shard int, lost Run) error {
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(writeBackWidth)
	walked := map[string]uint64{} // the highest birth
	for _, entry := range slices.Backward(lost) {
		ending := new(record.Ending)
		if ending.UnmarshalVT([]byte(entry.Ending)) != nil {
			continue // nothing can be done about it
		}
		// Each of these walks all a subject's sessions, and covers those with lower births.
		if whose := string(ending.Subject) + string(ending.Spared); whose != "" && len(ending.Serials) == 0 {
			if ending.Birth <= walked[whose] {
				continue
			}
			walked[whose] = ending.Birth
		}
		group.Go(func() error {
			// What is damaged is refused anyway, and must not hold up the rest for good.
			if err := s.writeBack(working, shard, ending); !isWrongType(err) {
				return err
			}
			return nil
		})
	}
	err := group.Wait()
	if err == nil {
		err = s.logChange(ctx, token.SubjectTag{byte(shard)}, Change{Kind: Cleared}, time.Now()).Err()
	}
	if err != nil {
		return fmt.Errorf("write revocations back: %w", err)
	}
	return nil
}

func (s *Store) writeBack(ctx context.Context, shard int, e *record.Ending) (err error) {
	switch {
	case len(e.Mark) == len(Mark{}):
		if life := time.Until(time.UnixMilli(e.LapsesUnixMs)); life > 0 {
			_, _, err = s.Deny(ctx, Denial{Mark: Mark(e.Mark), Cutoff: Cutoff(e.Cutoff), Life: life, Notice: true})
		}
	case e.CutoffName != "":
		_, err = s.runBatched(ctx, restoreCutoff, scriptCall{[]string{s.keys.counters(shard)}, withRandomness(e.CutoffName, e.Birth)})
	case len(e.Subject) == len(token.SubjectTag{}):
		err = s.endAgain(ctx, token.SubjectTag(e.Subject), e)
	}
	return err
}

func (s *Store) endAgain(ctx context.Context, subject token.SubjectTag, e *record.Ending) error {
	buryCovered := func(sessions []Session) error {
		return s.bury(ctx, idsWhere(sessions, func(session *Session) bool { return covers(e, session) }), Revoked, time.Now())
	}
	if len(e.Serials) == 0 {
		return s.walk(ctx, subject, buryCovered)
	}
	ids := make([]token.SessionID, len(e.Serials))
	for i, serial := range e.Serials {
		ids[i] = idOf(subject, string(serial))
	}
	sessions, err := s.Load(ctx, ids)
	if err != nil {
		return err
	}
	return buryCovered(sessions)
}

// covers reports whether one of the subject's sessions lives on in spite of an ending.
func covers(e *record.Ending, session *Session) bool {
	isIt := func(serial []byte) bool { return string(serial) == string(session.ID.Serial[:]) }
	switch i := slices.IndexFunc(e.Serials, isIt); {
	case session.Status != Live:
		return false
	case i < 0:
		return session.Birth < e.Birth && !isIt(e.Spared)
	case i < len(e.Revisions):
		// The log does not have the new claims, and the old ones must not be used.
		return session.Claims.Revision < e.Revisions[i]
	}
	return true
}
