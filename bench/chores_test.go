package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnOperationThatIsNotTimedIsNamed(t *testing.T) {
	document := []byte(`{"paths": {"/v1/things": {"get": {}}, "/v1/things/{id}": {"parameters": [], "post": {}}}}`)
	timed := []chore{{text: "GET /v1/things?limit=1"}, {text: "POST /v1/things/N/secret"}, {text: "GET /v1/things/N"}}
	assert.EqualError(t, confirmAllTimed(document, timed), "POST /v1/things/{id} is not timed")
	assert.NoError(t, confirmAllTimed(document, append(timed, chore{text: "POST /v1/things/N {}"})))
}
