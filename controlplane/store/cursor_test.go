package store_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
)

var someCursor = store.Cursor{0: {Number: 1, Link: [6]byte{1, 2, 3, 4, 5, 6}}, 7: {Number: 300}, 15: {Number: math.MaxUint64}}

func TestOnlyAWholeCursorOfThisFormatParses(t *testing.T) {
	t.Parallel()
	raw := someCursor.Bytes()
	parsed, ok := store.ParseCursor(raw)
	require.True(t, ok)
	assert.Equal(t, someCursor, parsed)

	bad := [][]byte{append(someCursor.Bytes(), 0), append([]byte{2}, raw[1:]...)}
	for length := range raw {
		bad = append(bad, raw[:length])
	}
	for _, raw := range bad {
		_, ok := store.ParseCursor(raw)
		assert.False(t, ok, "%x", raw)
	}
}

func FuzzParseCursor(f *testing.F) {
	f.Add(someCursor.Bytes())
	f.Fuzz(func(t *testing.T, raw []byte) {
		if cursor, ok := store.ParseCursor(raw); ok {
			again, ok := store.ParseCursor(cursor.Bytes())
			require.True(t, ok)
			assert.Equal(t, cursor, again)
		}
	})
}
