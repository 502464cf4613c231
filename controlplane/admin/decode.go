package admin

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/tokengate/tokengate/controlplane/httpapi"
)

const maxBody = 64 << 10

// decode is strict. A lenient reader would let a misspelt field widen a
// revocation, or fold two badly encoded subjects into one.
func decode(c *echo.Context, request any) error {
	body, err := readBody(c)
	if err != nil {
		return err
	}
	return unmarshal(body, request)
}

// decodeOptional is for a request whose fields all have defaults.
func decodeOptional(c *echo.Context, request any) error {
	body, err := readBody(c)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	return unmarshal(body, request)
}

// decodeMembers also returns the body's members, where a null differs from an absence.
func decodeMembers(c *echo.Context, request any) (members map[string]any, err error) {
	body, err := readBody(c)
	if err == nil {
		err = unmarshal(body, request)
	}
	if err != nil {
		return nil, err
	}
	return members, unmarshal(body, &members)
}

func isNull(members map[string]any, field string) bool {
	value, named := members[field]
	return named && value == nil
}

func readBody(c *echo.Context) ([]byte, error) {
	body, err := httpapi.ReadBody(c, maxBody)
	return bytes.TrimPrefix(body, []byte("\uFEFF")), err
}

func unmarshal(body []byte, request any) error {
	if err := json.Unmarshal(body, request, json.RejectUnknownMembers(true), json.WithUnmarshalers(wholeNumbers)); err != nil {
		return explain(err)
	}
	return nil
}

// wholeNumbers takes 3.0 and 3e0 for 3, as JSON Schema does: some languages have only floats.
var wholeNumbers = json.UnmarshalFunc(func(text []byte, n *int64) (err error) {
	if *n, err = strconv.ParseInt(string(text), 10, 64); err == nil || string(text) == "null" {
		return nil
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil || f != math.Trunc(f) || math.Abs(f) >= math.MaxInt64 {
		return errors.New("not a whole number")
	}
	*n = int64(f)
	return nil
})

func readQuery(c *echo.Context, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(c.Request().URL.RawQuery)
	if err != nil {
		return nil, httpapi.NewProblem(http.StatusBadRequest, "the query string is not properly percent-encoded")
	}
	for name, values := range query {
		if !slices.Contains(known, name) {
			return nil, unknownField(name)
		}
		if len(values) > 1 {
			return nil, httpapi.BadField(name, "is given twice")
		}
	}
	return query, nil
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
	goType := err.GoType
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	switch kind := goType.Kind(); {
	case kind == reflect.Slice, err.JSONPointer.Parent() != "":
		return "be a list of strings"
	case kind == reflect.Bool:
		return "be true or false"
	case kind == reflect.Int64:
		return "be a whole number"
	case goType == reflect.TypeFor[time.Time]():
		return "be a time, as in RFC 3339"
	default:
		return "be a string"
	}
}
