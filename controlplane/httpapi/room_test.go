package httpapi_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/labstack/echo/v5"
	"github.com/stretchr/testify/assert"

	"github.com/tokengate/tokengate/controlplane/httpapi"
)

func TestARoomHoldsExactlyItsCallsAndBytes(t *testing.T) {
	t.Parallel()
	bodies := map[string]func(size int) io.Reader{
		"declared": func(size int) io.Reader { return strings.NewReader(strings.Repeat("x", size)) },
		"chunked":  func(size int) io.Reader { return io.MultiReader(strings.NewReader(strings.Repeat("x", size))) },
	}
	for name, body := range bodies {
		e, sizes := httpapi.New(slog.New(slog.DiscardHandler)), []int(nil)
		// Each call makes the next while it is still in the room, and the last one's status is everyone's.
		call := func() int {
			answer, size := httptest.NewRecorder(), sizes[0]
			sizes = sizes[1:]
			e.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", body(size)))
			return answer.Code
		}
		e.POST("/", func(c *echo.Context) error {
			switch read, err := httpapi.ReadBody(c, 80); {
			case err != nil:
				return err
			case len(read) == 13:
				panic("unlucky")
			case len(sizes) > 0:
				return c.NoContent(call())
			}
			return c.NoContent(http.StatusOK)
		}, httpapi.NewRoom(3, 100).Admit)

		for _, step := range []struct {
			sizes []int
			want  int
		}{
			{[]int{0, 0, 0, 0}, http.StatusServiceUnavailable},
			{[]int{60, 41}, http.StatusServiceUnavailable},
			{[]int{81}, http.StatusRequestEntityTooLarge},
			{[]int{13}, http.StatusInternalServerError},
			{[]int{60, 30, 10}, http.StatusOK}, // so none of those has kept anything
		} {
			sizes = step.sizes
			assert.Equal(t, step.want, call(), "%s bodies of %v", name, step.sizes)
		}
	}
}
