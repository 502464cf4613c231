package stack

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
)

// Echoed is Echo's answer: a request as the upstream saw it. Header and trailer
// names are in lower case.
type Echoed struct {
	Method    string              `json:"method"`
	Path      string              `json:"path"` // without the query, which may hold a token
	Headers   map[string][]string `json:"headers"`
	Trailers  map[string][]string `json:"trailers"`
	BodyBytes int64               `json:"body_bytes"`
}

// Echo returns the demo upstream, which describes each request in JSON.
func Echo() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, err := io.Copy(io.Discard, r.Body)
		if err != nil {
			http.Error(w, "read the body: "+err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		_ = encoder.Encode(Echoed{ //nolint:errchkjson // fails only if the client has left
			Method:    r.Method,
			Path:      r.URL.EscapedPath(),
			Headers:   withoutCredentials(r.Header),
			Trailers:  withoutCredentials(r.Trailer),
			BodyBytes: size,
		})
	})
}

func withoutCredentials(header http.Header) map[string][]string {
	shown := make(map[string][]string, len(header))
	for name, values := range header {
		name = strings.ToLower(name)
		if name == "authorization" || name == "cookie" {
			values = slices.Repeat([]string{"(present)"}, len(values))
		}
		shown[name] = values
	}
	return shown
}
