// Package token is the format of tokengate's tokens.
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

	"github.com/tokengate/tokengate/shared/words"
)

// Kind is what a token is for. The values go into checksums and MACs, so they never change.
type Kind uint8

// The kinds of token.
const (
	Opaque  Kind = iota // an access token, a cookie's value or an API key
	Refresh             // exchanged for the next access token
	Code                // an OAuth authorization code
	JWT                 // an access token that carries its claims
)

// GivesAccess reports whether a proxy may admit a token of this kind.
func (k Kind) GivesAccess() bool { return k == Opaque || k == JWT }

// prefixes name the kinds, and let secret scanners recognise a leak.
var prefixes = [...]string{Opaque: "tga_", Refresh: "tgr_", Code: "tgc_", JWT: ""}

// SecretPrefix starts an OAuth client's secret.
const SecretPrefix = "tgs_"

// Where each part starts in the decoded token.
const (
	serialAt   = len(SubjectTag{})
	expiryAt   = serialAt + len(Serial{})
	randomAt   = expiryAt + 6
	macAt      = randomAt + 16
	checksumAt = macAt + 8
	size       = checksumAt + crc32.Size
)

// encodedSize follows the prefix. The decoded size is a multiple of three, so
// base64 has no spare bits and a token has one spelling.
const encodedSize = size / 3 * 4

// ErrMalformed means that a text is not a token, or was damaged on its way.
var ErrMalformed = errors.New("not a tokengate token, or a damaged one")

// Token is a decoded token, or the id inside a JWT.
type Token struct {
	Kind    Kind
	Session SessionID
	Expiry  int64 // Unix milliseconds; 48 bits are kept
	Random  [16]byte
	MAC     [8]byte // over Signed, under the service's secret
}

// IsOutside reports whether text could be another issuer's token. Whatever looks like
// one of tokengate's own, even a damaged one, is not: it must never be sent to a provider.
func IsOutside(text string) bool {
	if text == "" || len(text) > MaxLength || !words.IsVisible(text) {
		return false
	}
	for _, prefix := range [...]string{prefixes[Opaque], prefixes[Refresh], prefixes[Code], SecretPrefix} {
		if strings.HasPrefix(text, prefix) {
			return false
		}
	}
	_, err := parseJWT(text)
	return err != nil
}

// Parse decodes a token of any kind and verifies its checksum.
func Parse(text string) (Token, error) {
	for kind, prefix := range prefixes[:JWT] {
		if encoded, ok := strings.CutPrefix(text, prefix); ok && len(encoded) == encodedSize {
			return decode(Kind(kind), []byte(encoded))
		}
	}
	return parseJWT(text)
}

func decode(kind Kind, encoded []byte) (Token, error) {
	var raw [size]byte
	n, err := base64.RawURLEncoding.Decode(raw[:], encoded)
	if err != nil || n != size || checksum(kind, raw[:checksumAt]) != binary.BigEndian.Uint32(raw[checksumAt:]) {
		return Token{}, ErrMalformed
	}
	return Token{
		Kind:    kind,
		Session: SessionID{SubjectTag(raw[:serialAt]), Serial(raw[serialAt:expiryAt])},
		Expiry:  int64(binary.BigEndian.Uint64(raw[randomAt-8:]) & (1<<48 - 1)),
		Random:  [16]byte(raw[randomAt:macAt]),
		MAC:     [8]byte(raw[macAt:checksumAt]),
	}, nil
}

// checksum covers the kind, so that a token with another's prefix is garbage.
func checksum(kind Kind, raw []byte) uint32 { return crc32.ChecksumIEEE(raw) ^ uint32(kind) }

// Signed returns the bytes that the MAC covers. An opaque token's differ from any other kind's by
// having no kind at the end.
func (t Token) Signed() []byte {
	if t.Kind == Opaque {
		return t.body()
	}
	return append(t.body(), byte(t.Kind))
}

func (t Token) body() []byte {
	var expiry [8]byte
	binary.BigEndian.PutUint64(expiry[:], uint64(t.Expiry))

	raw := make([]byte, 0, size)
	raw = append(raw, t.Session.Subject[:]...)
	raw = append(raw, t.Session.Serial[:]...)
	raw = append(raw, expiry[2:]...)
	return append(raw, t.Random[:]...)
}

// String returns the token as a client presents it, or a JWT's id.
func (t Token) String() string {
	raw := append(t.body(), t.MAC[:]...)
	raw = binary.BigEndian.AppendUint32(raw, checksum(t.Kind, raw))
	return prefixes[t.Kind] + base64.RawURLEncoding.EncodeToString(raw)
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
