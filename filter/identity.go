package filter

import (
	"bytes"
	"encoding/binary"

	"github.com/tokengate/tokengate/shared/wire"
)

// identityHeader sends a claim upstream.
type identityHeader struct {
	name   string
	column int
}

var usualHeaders = []identityHeader{
	{"x-auth-subject", subjectColumn}, {"x-auth-session", sessionColumn}, {"x-auth-scope", scopeColumn},
	{"x-auth-roles", rolesColumn}, {"x-auth-client", clientColumn}, {"x-auth-issuer", issuerColumn},
}

// Identity is a token's claims, ready to be sent as headers: 16-bit offsets of each
// column's value and of the end, and then the values.
type Identity []byte

func (id Identity) value(column int) []byte {
	bounds := binary.LittleEndian.Uint32(id[2*column:])
	return id[uint16(bounds) : bounds>>16]
}

func (id Identity) isSameSubject(other Identity) bool {
	return bytes.Equal(id.value(subjectColumn), other.value(subjectColumn)) && bytes.Equal(id.value(issuerColumn), other.value(issuerColumn))
}

// appendIdentity stops short once it is past maxEntrySize.
func (c columns) appendIdentity(out []byte, claims *wire.Identity) []byte {
	start := len(out)
	out = append(out, make([]byte, 2*len(c)+2)...)
	for i := 0; i < len(c) && len(out) <= maxEntrySize; i++ {
		binary.LittleEndian.PutUint16(out[start+2*i:], uint16(len(out)-start))
		out = c[i].append(out, claims)
	}
	binary.LittleEndian.PutUint16(out[start+2*len(c):], uint16(len(out)-start))
	return out
}

func appendList(out []byte, items []string) []byte {
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendEscaped(out, item, ',')
	}
	return out
}

const noSeparator = '%' // which is escaped anyway

// appendEscaped percent-encodes what a header could not carry unchanged: bytes
// outside printable ASCII, spaces at either end, the percent sign and a separator.
func appendEscaped(out []byte, text string, separator byte) []byte {
	const digits = "0123456789ABCDEF"
	for i := range len(text) {
		c := text[i]
		if c < ' ' || c > '~' || c == '%' || c == separator || c == ' ' && (i == 0 || i == len(text)-1) {
			out = append(out, '%', digits[c>>4], digits[c&15])
		} else {
			out = append(out, c)
		}
	}
	return out
}
