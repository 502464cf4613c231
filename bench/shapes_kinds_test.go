package main

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/shared/token"
)

func TestAForgedJWTIsNoMereGarbage(t *testing.T) {
	id := token.Token{Kind: token.JWT, Expiry: 1}
	live := "e30." + base64.RawURLEncoding.EncodeToString(id.Payload([]byte(`,"sub":"a"}`))) + ".c2ln"

	forged, err := token.Parse(withForgedID(live))
	require.NoError(t, err)
	assert.NotEqual(t, id.Random, forged.Random)
	assert.Equal(t, id.Expiry, forged.Expiry)
}
