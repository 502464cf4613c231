package store

import (
	"encoding/binary"

	"github.com/tokengate/tokengate/shared/token"
)

// Kind is what a log entry reports. The values are stored.
type Kind uint8

// The kinds of change.
const (
	Started Kind = iota // the first entry of a log; it has no hash
	Issued              // the hash is a new token's fingerprint
	Changed             // what depends on the hash must be checked again
)

// Change is what a log entry says.
type Change struct {
	Kind Kind
	Hash uint64
}

func (c Change) encode() []byte {
	return binary.BigEndian.AppendUint64([]byte{byte(c.Kind)}, c.Hash)
}

// Dependencies returns the hashes of the changes that can end a session.
func Dependencies(id token.SessionID) []uint64 {
	return []uint64{sessionDependency(id), subjectDependency(id.Subject)}
}

// A serial is random and a tag is a hash, so both serve as they are.
func sessionDependency(id token.SessionID) uint64   { return binary.BigEndian.Uint64(id.Serial[:]) }
func subjectDependency(tag token.SubjectTag) uint64 { return binary.BigEndian.Uint64(tag[:]) }
