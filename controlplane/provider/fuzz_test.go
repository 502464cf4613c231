package provider

import (
	"encoding/json/jsontext"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/claim"
)

const fuzzKeys = `{"keys":[{"kty":"OKP","crv":"Ed25519","kid":"k","x":"11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"}]}`

func FuzzNoMadeUpJWTVerifies(f *testing.F) {
	f.Add("eyJhbGciOiJFZERTQSIsImtpZCI6ImsifQ.eyJpc3MiOiJpIiwiYXVkIjoiYSIsInN1YiI6InUifQ.c2ln")
	f.Add("e30.e30..")
	p := New(Config{Issuers: []string{"i"}, Audience: []string{"a"}})
	keys, err := ParseKeys([]byte(fuzzKeys))
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text string) {
		if jwt, ok := Peek(text); ok {
			_, err := p.Verify(jwt, keys)
			require.Error(t, err)
		}
	})
}

func FuzzKeysSurviveTheirCanonicalForm(f *testing.F) {
	f.Add([]byte(fuzzKeys))
	f.Add([]byte(`{"keys":[{"kty":"RSA","e":"AQAB","use":"sig","n":"` + strings.Repeat("x", 344) + `"},{"kty":"EC","crv":"P-256"}]}`))
	f.Fuzz(func(t *testing.T, document []byte) {
		keys, err := ParseKeys(document)
		if err != nil {
			return
		}
		canonical, err := keys.document()
		require.NoError(t, err)
		again, err := ParseKeys(canonical)
		require.NoError(t, err)
		require.Equal(t, keys.Thumbprints(), again.Thumbprints())
	})
}

func FuzzAdmittedClaimsAreWellFormed(f *testing.F) {
	f.Add([]byte(`{"active":true,"sub":7,"exp":"1800000060","scp":["a","b c"],"realm_access":{"roles":["r"]},"a":{"b.c":[1]}}`))
	f.Add([]byte(`{"active":true,"client_id":"c","exp":1.8e9,"iat":1799999999.5,"aud":["x"],"token_type":"Bearer"}`))
	p := New(Config{Introspection: Introspection{URL: "unused"}, Claims: ClaimPaths{Extensions: []string{"a.b.c", "a", "a.d"}}})
	f.Fuzz(func(t *testing.T, answer []byte) {
		c, err := p.judgeAnswer(answer, "token")
		if err != nil {
			return
		}
		require.NotEmpty(t, c.Subject)
		require.False(t, slices.ContainsFunc(append(c.Roles, c.Subject, c.Scope, c.ClientID, c.Username, c.Plan), claim.HasControl))
		require.True(t, c.Extensions == nil || jsontext.Value(c.Extensions).IsValid())
		if remaining, err := p.Timely(c, time.Unix(1799999999, 0)); err == nil {
			require.Positive(t, remaining)
			require.LessOrEqual(t, remaining, DefaultMaxTokenTTL+p.Skew())
		}
	})
}

func FuzzAnEventsSubjectNamesSomething(f *testing.F) {
	f.Add([]byte(`{"format":"complex","user":{"format":"iss_sub","iss":"i","sub":"u"},"session":{"format":"opaque","id":"s"}}`))
	p := New(Config{Issuers: []string{"i"}})
	f.Fuzz(func(t *testing.T, subject []byte) {
		var notice Notice
		if p.readEventSubject(subject, &notice) {
			require.NotZero(t, notice)
		}
	})
}
