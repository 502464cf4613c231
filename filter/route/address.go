package route

import (
	"net/netip"
	"strings"
)

// looksLikeAddress reports whether a URL parser would take a lower-case host for an
// IP address, as it does 127.1 and 0x7f000001.
func looksLikeAddress(host string) bool {
	if host[0] == '[' {
		return true
	}
	last := host[strings.LastIndexByte(host, '.')+1:]
	last, isHex := strings.CutPrefix(last, "0x")
	for i := range len(last) {
		if digit := hexValue(last[i]); digit == notHex || digit > 9 && !isHex {
			return false
		}
	}
	return true
}

// isCanonicalAddress holds for one spelling of each address: the one browsers send,
// which for IPv6 is that of RFC 5952.
func isCanonicalAddress(host string) bool {
	text := strings.Trim(host, "[]")
	address, err := netip.ParseAddr(text)
	var canonical [64]byte
	return err == nil && address.Is6() == (text != host) && !address.Is4In6() && string(address.WithZone("").AppendTo(canonical[:0])) == text
}
