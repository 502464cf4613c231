package admin

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/tokengate/tokengate/controlplane/httpapi"
)

const maxBody = 64 << 10

// decode is strict. A lenient reader would let a misspelt field widen a
// revocation, or fold two badly encoded subjects into one.
func decode(c echo.Context, request any) error {
	body, err := httpapi.ReadBody(c, maxBody)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), request, json.RejectUnknownMembers(true)); err != nil {
		return explain(err)
	}
	return nil
}

// explain words a decoding error afresh, as the library's text quotes the input.
func explain(err error) error {
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && semantic.JSONPointer != "" {
		if errors.Is(err, json.ErrUnknownName) {
			return unknownField(fieldOf(semantic.JSONPointer))
		}
		return httpapi.BadField(fieldOf(semantic.JSONPointer), "must "+expectation(semantic))
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok:
		return httpapi.NewProblem(http.StatusBadRequest, "the body must be a JSON object")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return httpapi.BadField(fieldOf(syntax.JSONPointer), "is given twice, or holds a name twice")
	case syntax.JSONPointer != "":
		return httpapi.BadField(fieldOf(syntax.JSONPointer), fmt.Sprintf("is not valid JSON in UTF-8, at byte %d of the body", syntax.ByteOffset))
	default:
		return httpapi.NewProblem(http.StatusBadRequest, fmt.Sprintf("the body is not valid JSON in UTF-8, at byte %d", syntax.ByteOffset))
	}
}

func unknownField(name string) error {
	// Longer than any real name, and too short for a token sent in a name's place.
	const shown = 32
	if len(name) > shown {
		name = name[:shown] + "..."
	}
	return httpapi.BadField(strings.ToValidUTF8(name, "?"), "is not a field of this call")
}

func fieldOf(pointer jsontext.Pointer) string {
	for name := range pointer.Tokens() {
		return name
	}
	return ""
}

func expectation(err *json.SemanticError) string {
	switch kind := err.GoType.Kind(); {
	case kind == reflect.Slice, err.JSONPointer.Parent() != "":
		return "be a list of strings"
	case kind == reflect.Bool:
		return "be true or false"
	default:
		return "be a string"
	}
}
