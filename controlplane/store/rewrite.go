package store

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/token"
)

// Edit alters a session's claims in place.
type Edit func(*record.Claims)

// Rewrite edits the claims of all a subject's sessions. Concurrent edits are not lost.
func (s *Store) Rewrite(ctx context.Context, subject token.SubjectTag, edit Edit, now time.Time) (r Revocation, err error) {
	err = s.walk(ctx, subject, func(sessions []Session) error {
		sessions = slices.DeleteFunc(sessions, func(session Session) bool { return session.Status != Live })
		for batch := range slices.Chunk(sessions, scriptBatch) {
			if err := s.rewriteBatch(ctx, subject, batch, edit, &r, now); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		// As in RevokeMatching.
		err = r.add(s.logChange(ctx, subject, subjectChanged(subject), now))
	}
	return r, err
}

func (s *Store) rewriteBatch(ctx context.Context, subject token.SubjectTag, batch []Session, edit Edit, r *Revocation, now time.Time) error {
	for {
		call, live, err := s.rewriteCall(subject, batch, edit, now)
		if err != nil {
			return err
		}
		done, err := s.run(ctx, rewriteClaims, call).Bool()
		if err != nil {
			return fmt.Errorf("store claims: %w", err)
		}
		if done {
			r.Count += live
			return nil
		}
		if batch, err = s.Load(ctx, idsWhere(batch, func(*Session) bool { return true })); err != nil {
			return err
		}
	}
}

func (s *Store) rewriteCall(subject token.SubjectTag, batch []Session, edit Edit, now time.Time) (call scriptCall, live int, err error) {
	ending := &record.Ending{Subject: subject[:]}
	for i := range batch {
		session := &batch[i]
		if session.Status != Live {
			continue
		}
		expected, err := session.Claims.MarshalVT()
		if err != nil {
			return call, 0, fmt.Errorf("encode claims: %w", err)
		}
		edit(session.Claims) // even if it has lapsed: another replica may still take it for live
		if session.LiveAt(now) {
			live++
		}
		if edited, _ := session.Claims.MarshalVT(); bytes.Equal(edited, expected) {
			continue
		}
		session.Claims.Revision++
		claims, err := session.Claims.MarshalVT()
		if err != nil {
			return call, 0, fmt.Errorf("encode claims: %w", err)
		}
		call.keys, call.args = append(call.keys, s.keys.spilled(session.ID)), append(call.args, session.ID.Serial[:], expected, claims)
		ending.Serials, ending.Revisions = append(ending.Serials, session.ID.Serial[:]), append(ending.Revisions, session.Claims.Revision)
	}
	common := s.subjectCall(subject, subjectChanged(subject).encodeWith(ending), now)
	return scriptCall{append(common.keys, call.keys...), append(common.args, call.args...)}, live, nil
}
