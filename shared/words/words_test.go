package words_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/shared/words"
)

func requireAgreement(t *testing.T, a, b string, separator byte) {
	t.Helper()
	require.Equal(t, a == b, words.Equal([]byte(a), b), "%q %q", a, b)
	require.Equal(t, words.Hash(1, a), words.Hash(1, []byte(a)))
	require.Equal(t, strings.Count(a, string([]byte{separator})), words.Count(a, separator), "%q", a)
	require.Equal(t, !strings.ContainsFunc(a, func(r rune) bool { return r < '!' || r > '~' }), words.IsVisible(a), "%q", a)
	wantBefore, wantAfter, _ := strings.Cut(a, string([]byte{separator}))
	before, after := words.Cut(a, separator)
	require.Equal(t, [2]string{wantBefore, wantAfter}, [2]string{before, after})
}

func TestEveryByteOfEveryLengthCounts(t *testing.T) {
	for length := range 100 {
		plain := strings.Repeat("-", length)
		requireAgreement(t, plain, plain, ',')
		requireAgreement(t, plain, plain+"-", ',')
		for i := range length {
			changed := plain[:i] + "," + plain[i+1:]
			requireAgreement(t, changed, plain, ',')
			require.NotEqual(t, words.Hash(1, plain), words.Hash(1, changed))
		}
	}
}

func TestEveryValueInEveryPlaceCounts(t *testing.T) {
	for _, neighbour := range []string{"!", "~", ".", "/"} {
		for value := range 256 {
			for i := range 35 {
				text := []byte(strings.Repeat(neighbour, 35))
				text[i] = byte(value)
				requireAgreement(t, string(text), "", '.')
			}
		}
	}
}

func TestTokensThatDifferLittleSpreadOverATable(t *testing.T) {
	for _, around := range [][2]string{{"", ""}, {"token-", ""}, {"", strings.Repeat("@tenant", 9)}} {
		var sets [1024]int
		for i := range 100 * len(sets) {
			sets[words.Hash(7, around[0]+strconv.Itoa(i)+around[1])>>16%uint64(len(sets))]++
		}
		for _, n := range sets {
			assert.InDelta(t, 100, n, 50, around)
		}
	}
}

func FuzzWordsAgreeWithPackageStrings(f *testing.F) {
	f.Add("Bearer \x80\x01,\x00-, a token of some length", "Bearer", byte(','))
	f.Fuzz(requireAgreement)
}
