package token

import (
	"encoding/base64"

	"github.com/tokengate/tokengate/shared/words"
)

// The first claim of a JWT is its id, which is a Token. A proxy finds it there
// with no JSON parser, and from then on treats the JWT like an opaque token.
const (
	beforeID = `{"jti":"`
	afterID  = `"`
	// idClaimSize is a multiple of three, so the claim decodes without the rest.
	idClaimSize        = len(beforeID) + encodedSize + len(afterID)
	encodedIDClaimSize = idClaimSize / 3 * 4
)

// MaxLength is the length of the longest token.
const MaxLength = 8 << 10

// Payload returns the payload of the JWT that t is the id of. The other claims are
// JSON members, each after a comma, and a closing brace.
func (t Token) Payload(otherClaims []byte) []byte {
	return append([]byte(beforeID+t.String()+afterID), otherClaims...)
}

// OtherClaims returns what was given to Payload, from a JWT that Parse accepts.
func OtherClaims(jwt string) []byte {
	_, rest := words.Cut(jwt, '.')
	payload, _ := words.Cut(rest, '.')
	claims, _ := base64.RawURLEncoding.DecodeString(payload[encodedIDClaimSize:]) // damage fails the MAC
	return claims
}

func parseJWT(text string) (Token, error) {
	_, rest := words.Cut(text, '.')
	if len(text) > MaxLength || len(rest) < encodedIDClaimSize {
		return Token{}, ErrMalformed
	}
	var claim [idClaimSize]byte
	n, err := base64.RawURLEncoding.Decode(claim[:], []byte(rest[:encodedIDClaimSize]))
	if err != nil || n != idClaimSize || string(claim[:len(beforeID)]) != beforeID {
		return Token{}, ErrMalformed
	}
	id, err := decode(JWT, claim[len(beforeID):][:encodedSize])
	if err != nil || !isCompact(text) { // last, as it alone reads the whole text
		return Token{}, ErrMalformed
	}
	return id, nil
}

// isCompact reports whether text is three parts of base64url (RFC 7515, section 7.1).
func isCompact(text string) bool {
	dots := 0
	for i := range len(text) {
		switch c := text[i]; {
		case 'a' <= c|0x20 && c|0x20 <= 'z', '0' <= c && c <= '9', c == '-', c == '_':
		case c == '.':
			dots++
		default:
			return false
		}
	}
	return dots == 2
}
