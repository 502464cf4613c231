package stack

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFreeAddrGivesEachPortOnceFromBlocksThatItHolds(t *testing.T) {
	seen := map[string]bool{}
	for range 3 * blockSize {
		addr, err := FreeAddr()
		require.NoError(t, err)
		require.NotContains(t, seen, addr)
		seen[addr] = true

		port := int(netip.MustParseAddrPort(addr).Port())
		assert.Less(t, port, 32768)
		assert.NoError(t, CheckFree(addr))
		assert.Error(t, CheckFree(loopback(port-port%blockSize)), "another process could claim this block")
	}
}

func TestFreeAddrPassesOverABusyPort(t *testing.T) {
	for ports.next == ports.end {
		_, err := FreeAddr()
		require.NoError(t, err)
	}
	busy, err := listen(loopback(ports.next))
	require.NoError(t, err)
	defer busy.Close()

	addr, err := FreeAddr()
	require.NoError(t, err)
	assert.NotEqual(t, busy.Addr().String(), addr)
}
