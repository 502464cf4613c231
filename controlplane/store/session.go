package store

import (
	"encoding/binary"
	"time"

	"github.com/tokengate/tokengate/controlplane/store/record"
	"github.com/tokengate/tokengate/shared/token"
)

// Status is how a stored session stands, its end aside.
type Status uint8

// The stored statuses, and then those that only a read gives.
const (
	Live Status = iota
	Revoked

	Absent  Status = 254
	Damaged Status = 255 // there, but not readable by this release
)

// Session is one login.
type Session struct {
	ID     token.SessionID
	Status Status
	Ends   time.Time
	Digest token.Digest   // of its access token
	Claims *record.Claims // set while Live
}

// LiveAt judges by the stored end, since a key outlives its sessions.
func (s *Session) LiveAt(now time.Time) bool {
	return s.Status == Live && now.Before(s.Ends)
}

// sessionHash is a Hash of sessions. Each has a state under its serial (a status
// byte, a 48-bit end, the digest) and its claims in parts under the serial and a
// byte that counts from one. It is nil for a key that is not a Hash.
type sessionHash map[string]string

const (
	stateDigestAt = 7
	stateSize     = stateDigestAt + len(token.Digest{})
)

func (h sessionHash) session(id token.SessionID) Session {
	text, found := h[string(id.Serial[:])]
	if !found && h != nil {
		return Session{ID: id, Status: Absent}
	}
	if len(text) < stateSize {
		return Session{ID: id, Status: Damaged}
	}
	state := []byte(text)
	s := Session{
		ID:     id,
		Status: Status(state[0]),
		Ends:   time.UnixMilli(int64(binary.BigEndian.Uint64(state) << 8 >> 16)),
		Digest: token.Digest(state[stateDigestAt:]),
	}
	switch s.Status {
	case Live:
		if s.Claims = h.claims(id); s.Claims == nil {
			s.Status = Damaged
		}
	case Revoked:
	default:
		s.Status = Damaged
	}
	return s
}

func (h sessionHash) claims(id token.SessionID) *record.Claims {
	var raw []byte
	for number := byte(1); number != 0; number++ {
		part := h[string(append(id.Serial[:], number))]
		if part == "" {
			break
		}
		raw = append(raw, part...)
	}
	claims := new(record.Claims)
	if claims.UnmarshalVT(raw) != nil || token.TagOf(claims.Subject) != id.Subject {
		return nil
	}
	return claims
}

func (h sessionHash) sessions(subject token.SubjectTag) []Session {
	var all []Session
	for field := range h {
		if len(field) == len(token.Serial{}) {
			all = append(all, h.session(token.SessionID{Subject: subject, Serial: token.Serial([]byte(field))}))
		}
	}
	return all
}
