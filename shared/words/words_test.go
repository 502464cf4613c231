package words_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/filter/words"
)

func requireAgreement(t *testing.T, a, b string, separator byte) {
	t.Helper()
	require.Equal(t, a == b, words.Equal([]byte(a), b), "%q %q", a, b)
	require.Equal(t, words.Hash(1, a), words.Hash(1, []byte(a)))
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
