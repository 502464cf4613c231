package console

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/labstack/echo/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/shared/reason"
)

func get(t *testing.T, path string) *httptest.ResponseRecorder {
	t.Helper()
	e, answer := echo.New(), httptest.NewRecorder()
	Register(e)
	e.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, http.NoBody))
	return answer
}

func TestRedirectsAreRelative(t *testing.T) {
	for path, target := range map[string]string{"/": "console/", "/console": "console/", "/console/index.html": "./"} {
		assert.Equal(t, target, get(t, path).Header().Get("Location"), path)
	}
}

func TestFilesAreConfined(t *testing.T) {
	for path, kind := range map[string]string{"": "text/html", "main.js": "javascript", "page.css": "text/css", "icon.svg": "image/svg+xml"} {
		answer := get(t, "/console/"+path)
		require.Equal(t, http.StatusOK, answer.Code, path)
		header := answer.Header()
		assert.Contains(t, header.Get("Content-Type"), kind)
		assert.Equal(t, "nosniff", header.Get("X-Content-Type-Options"))
		assert.Equal(t, "no-referrer", header.Get("Referrer-Policy"))
		for _, directive := range []string{"default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for 'script'"} {
			assert.Contains(t, header.Get("Content-Security-Policy"), directive)
		}
		assert.NotContains(t, header.Get("Content-Security-Policy"), "unsafe")
	}
}

func TestOnlyThePagesFilesAreServed(t *testing.T) {
	for _, path := range []string{"nothing.js", "package.json", "../console.go"} {
		assert.Equal(t, http.StatusNotFound, get(t, "/console/"+path).Code, path)
	}
}

func TestEveryReasonIsExplained(t *testing.T) {
	explanations := get(t, "/console/reasons.js").Body.String()
	for r := reason.None + 1; r < reason.Count; r++ {
		assert.Contains(t, explanations, "\n  "+r.String()+": [")
	}
}
