package stack

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEchoDescribesARequestWithoutItsCredentials(t *testing.T) {
	req := httptest.NewRequestWithContext(t.Context(), http.MethodPut, "/a%20b?access_token=secret", strings.NewReader("12345"))
	req.Header = http.Header{"Authorization": {"Bearer secret"}, "Cookie": {"a=secret", "b=secret"}, "X-Auth-Subject": {"ada"}}
	req.Trailer = http.Header{"X-Sum": {"9"}}
	resp := httptest.NewRecorder()
	Echo().ServeHTTP(resp, req)

	assert.JSONEq(t, `{
		"method": "PUT",
		"path": "/a%20b",
		"headers": {"authorization": ["(present)"], "cookie": ["(present)", "(present)"], "x-auth-subject": ["ada"]},
		"trailers": {"x-sum": ["9"]},
		"body_bytes": 5
	}`, resp.Body.String())
}
