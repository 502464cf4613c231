// Package words scans text eight bytes at a time. Go's Wasm runtime compares and searches
// byte by byte, and each turn of a loop there is an indirect jump: on a JWT of 1 KB that
// costs more than all the rest of a decision.
package words

import "math/bits"

// Text is a string or its bytes.
type Text interface{ ~string | ~[]byte }

const ones, highs = 0x0101010101010101, 0x8080808080808080

// at compiles to one load.
func at[T Text](s T, i int) uint64 {
	s = s[i : i+8]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// Equal is a == b.
func Equal[T Text](a T, b string) bool {
	n := len(b)
	if len(a) != n || n < 8 {
		return string(a) == b
	}
	differences, i := at(a, n-8)^at(b, n-8), 0
	for ; i+32 <= n; i += 32 {
		x, y := a[i:i+32], b[i:i+32]
		differences |= at(x, 0) ^ at(y, 0) | (at(x, 8) ^ at(y, 8)) | (at(x, 16) ^ at(y, 16)) | (at(x, 24) ^ at(y, 24))
	}
	for ; i+8 <= n; i += 8 {
		differences |= at(a, i) ^ at(b, i)
	}
	return differences == 0
}

// Cut is strings.Cut at one byte.
func Cut(s string, separator byte) (before, after string) {
	pattern, i := ones*uint64(separator), 0
	// A byte of the result has its high bit set where the first zero byte of x is.
	zeros := func(x uint64) uint64 { return (x - ones) &^ x & highs }
	for ; i+32 <= len(s); i += 32 {
		x := s[i : i+32]
		if zeros(at(x, 0)^pattern)|zeros(at(x, 8)^pattern)|zeros(at(x, 16)^pattern)|zeros(at(x, 24)^pattern) != 0 {
			break
		}
	}
	for ; i+8 <= len(s); i += 8 {
		if found := zeros(at(s, i) ^ pattern); found != 0 {
			i += bits.TrailingZeros64(found) / 8
			return s[:i], s[i+1:]
		}
	}
	for ; i < len(s); i++ {
		if s[i] == separator {
			return s[:i], s[i+1:]
		}
	}
	return s, ""
}

// Count is strings.Count of one byte.
func Count(s string, b byte) (count int) {
	pattern, i := ones*uint64(b), 0
	// Nothing carries from byte to byte, so exactly the zero bytes of x get their high bit.
	zeros := func(x uint64) uint64 { return ^(x&^highs + ^uint64(highs) | x) & highs }
	for ; i+32 <= len(s); i += 32 {
		x := s[i : i+32]
		count += bits.OnesCount64(zeros(at(x, 0)^pattern) | zeros(at(x, 8)^pattern)>>1 | zeros(at(x, 16)^pattern)>>2 | zeros(at(x, 24)^pattern)>>3)
	}
	for ; i < len(s); i++ {
		count += int(zeros(uint64(s[i]^b)) >> 7 & 1)
	}
	return count
}

// IsVisible reports whether every byte is an ASCII character from ! to ~.
func IsVisible(s string) bool {
	// A byte outside the range has its high bit set in one of the terms, and only such a byte carries.
	outside := func(x uint64) uint64 { return x | (x - ones*'!') | (x + ones) }
	found, i := uint64(0), 0
	for ; i+32 <= len(s); i += 32 {
		x := s[i : i+32]
		found |= outside(at(x, 0)) | outside(at(x, 8)) | outside(at(x, 16)) | outside(at(x, 24))
	}
	for ; i < len(s); i++ {
		found |= outside(uint64(s[i])) & 0x80
	}
	return found&highs == 0
}

// Hash is for tables that compare their keys as well: it does not resist chosen collisions.
func Hash[T Text](seed uint64, s T) uint64 {
	mix := func(h, word uint64) uint64 { return bits.RotateLeft64((h^word)*0x9e3779b97f4a7c15, 29) }
	h, i := seed^uint64(len(s)), 0
	for ; i+32 <= len(s); i += 32 {
		x := s[i : i+32]
		h = mix(mix(mix(mix(h, at(x, 0)), at(x, 8)), at(x, 16)), at(x, 24))
	}
	for ; i+8 <= len(s); i += 8 {
		h = mix(h, at(s, i))
	}
	if len(s) >= 8 {
		return mix(mix(h, at(s, len(s)-8)), seed)
	}
	for ; i < len(s); i++ {
		h = mix(h, uint64(s[i]))
	}
	return mix(h, seed)
}
