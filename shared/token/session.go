package token

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
)

// SubjectTag stands for a subject in tokens and Redis keys, so that users' text
// enters neither. It depends on no secret, and so survives every rotation.
type SubjectTag [12]byte

// TagOf returns a subject's tag.
func TagOf(subject string) SubjectTag {
	sum := sha256.Sum256([]byte(subject))
	return SubjectTag(sum[:])
}

// Serial tells one subject's sessions apart. It is random.
type Serial [8]byte

// SessionID names a session and locates it in the store. It is not a secret.
type SessionID struct {
	Subject SubjectTag
	Serial  Serial
}

// ErrMalformedSessionID means that a text is not a session id.
var ErrMalformedSessionID = errors.New("not a session id, which is 40 hexadecimal digits")

// ParseSessionID is the inverse of SessionID.String.
func ParseSessionID(text string) (SessionID, error) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != expiryAt {
		return SessionID{}, ErrMalformedSessionID
	}
	return SessionID{SubjectTag(raw[:serialAt]), Serial(raw[serialAt:])}, nil
}

// String returns the id as users see it.
func (id SessionID) String() string {
	return hex.EncodeToString(append(id.Subject[:], id.Serial[:]...))
}
