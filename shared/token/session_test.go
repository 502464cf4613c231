package token

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const exampleID = "2bd806c97f0e00af1a1fc3320102030405060708"

func TestASessionIDIsTheTagAndSerialInHex(t *testing.T) {
	id, err := ParseSessionID(exampleID)
	require.NoError(t, err)
	assert.Equal(t, SessionID{TagOf("alice"), Serial{1, 2, 3, 4, 5, 6, 7, 8}}, id)
	assert.Equal(t, exampleID, id.String())
}

func TestOtherTextIsNotASessionID(t *testing.T) {
	for _, text := range []string{"", exampleID[1:], exampleID[2:], exampleID + "00", "g" + exampleID[1:], example} {
		_, err := ParseSessionID(text)
		assert.ErrorIs(t, err, ErrMalformedSessionID, text)
	}
}

func FuzzParseSessionID(f *testing.F) {
	f.Add(exampleID)
	f.Add(strings.ToUpper(exampleID))
	f.Fuzz(func(t *testing.T, text string) {
		if id, err := ParseSessionID(text); err == nil {
			assert.Equal(t, strings.ToLower(text), id.String())
		}
	})
}
