// Package token is the format of tokengate's opaque tokens.
//
// A token says where its session is stored and when it expires, and ends in a
// checksum, so a proxy can refuse garbage without asking anyone. Nothing here
// proves that a token is genuine: that takes the control service.
package token

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"strings"
)

// Prefix starts every access token. It names the format, and lets secret
// scanners recognise a leak.
const Prefix = "tga_"

// Where each part starts in the decoded token.
const (
	serialAt   = len(SubjectTag{})
	expiryAt   = serialAt + len(Serial{})
	randomAt   = expiryAt + 6
	macAt      = randomAt + 16
	checksumAt = macAt + 8
	size       = checksumAt + crc32.Size
)

// Length is the length of every token. The decoded size is a multiple of three,
// so base64 has no spare bits and a token has one spelling.
const Length = len(Prefix) + size/3*4

// ErrMalformed means that a text is not a token, or was damaged on its way.
var ErrMalformed = errors.New("not a tokengate token, or a damaged one")

// Token is a decoded access token.
type Token struct {
	Session SessionID
	Expiry  int64 // Unix milliseconds; 48 bits are kept
	Random  [16]byte
	MAC     [8]byte // over Signed, under the service's secret
}

// Parse decodes text and verifies its checksum.
func Parse(text string) (Token, error) {
	if len(text) != Length || !strings.HasPrefix(text, Prefix) {
		return Token{}, ErrMalformed
	}
	var raw [size]byte
	n, err := base64.RawURLEncoding.Decode(raw[:], []byte(text[len(Prefix):]))
	if err != nil || n != size || crc32.ChecksumIEEE(raw[:checksumAt]) != binary.BigEndian.Uint32(raw[checksumAt:]) {
		return Token{}, ErrMalformed
	}
	return Token{
		Session: SessionID{SubjectTag(raw[:serialAt]), Serial(raw[serialAt:expiryAt])},
		Expiry:  int64(binary.BigEndian.Uint64(raw[randomAt-8:]) & (1<<48 - 1)),
		Random:  [16]byte(raw[randomAt:macAt]),
		MAC:     [8]byte(raw[macAt:checksumAt]),
	}, nil
}

// Signed returns the bytes that the MAC covers.
func (t Token) Signed() []byte {
	var expiry [8]byte
	binary.BigEndian.PutUint64(expiry[:], uint64(t.Expiry))

	raw := make([]byte, 0, size)
	raw = append(raw, t.Session.Subject[:]...)
	raw = append(raw, t.Session.Serial[:]...)
	raw = append(raw, expiry[2:]...)
	return append(raw, t.Random[:]...)
}

// String returns the token as a client presents it.
func (t Token) String() string {
	raw := append(t.Signed(), t.MAC[:]...)
	raw = binary.BigEndian.AppendUint32(raw, crc32.ChecksumIEEE(raw))
	return Prefix + base64.RawURLEncoding.EncodeToString(raw)
}

// Digest stands for a token wherever it is kept. It cannot be turned back into one.
type Digest [16]byte

// DigestOf hashes a whole token. The hash is cryptographic so that owning one
// token does not help in making forgeries that pass the Bloom filter.
func DigestOf(text string) Digest {
	sum := sha256.Sum256([]byte(text))
	return Digest(sum[:])
}

// Fingerprint is the part of the digest that goes into the Bloom filter.
func (d Digest) Fingerprint() uint64 {
	return binary.BigEndian.Uint64(d[:])
}
