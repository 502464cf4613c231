package provider_test

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/provider"
	"github.com/tokengate/tokengate/shared/reason"
)

func TestClaimsAreJudgedInEveryShape(t *testing.T) {
	r := newRig(t)
	soon := in(time.Minute)
	for want, all := range map[reason.Reason][]claims{
		reason.None: {
			{"aud": "api"}, {"aud": []string{"web", "api"}},
			{"exp": fmt.Sprint(soon)}, {"exp": float64(soon) + 0.5}, {"exp": jsontext.Value(fmt.Sprintf("%d0e-1", soon))},
			{"iat": nil}, {"iat": 0}, {"nbf": jsontext.Value("null")}, {"nbf": in(2 * time.Second)},
			{"sub": "client:web"},
		},
		reason.Audience:  {{"aud": "api2"}, {"aud": "web api"}, {"aud": "API"}, {"aud": nil}, {"aud": []string{}}, {"aud": claims{"api": true}}},
		reason.Expired:   {{"exp": in(-time.Second)}, {"exp": 0}, {"exp": -62135596800}},
		reason.Premature: {{"nbf": in(2 * time.Minute)}, {"iat": in(2 * time.Minute)}, {"nbf": 1e300}},
		reason.Invalid: {
			{"exp": nil}, {"exp": "soon"}, {"exp": ""}, {"exp": "NaN"}, {"exp": "Inf"}, {"exp": "0x1p31"}, {"exp": true}, {"exp": []int64{soon}},
			{"exp": soon * 1000}, {"exp": 1e300}, {"nbf": "later"}, {"iat": "today"},
			{"exp": in(25 * time.Hour), "iat": nil}, {"iat": in(-24 * time.Hour)},
			{"sub": nil, "client_id": nil}, {"sub": nil, "preferred_username": "ann"}, {"sub": "client:other"},
			{"sub": "a\r\nb"}, {"sub": "admin "}, {"sub": []string{"a"}}, {"sid": true}, {"jti": claims{}},
			{"groups": slices.Repeat([]string{"a-group-with-a-long-name"}, 300)},
		},
	} {
		for _, given := range all {
			r.bothWays(given, nil, func(_ *provider.Claims, err error) { assertVerdict(t, want, err, given) })
		}
	}
}

func TestWhatIsReadOfEachShape(t *testing.T) {
	r := newRig(t)
	subject := func(c *provider.Claims) any { return c.Subject }
	scope := func(c *provider.Claims) any { return c.Scope }
	roles := func(c *provider.Claims) any { return c.Roles }
	for _, c := range []struct {
		given claims
		field func(*provider.Claims) any
		want  any
	}{
		{claims{"sub": jsontext.Value("9007199254740993")}, subject, "9007199254740993"},
		{claims{"sub": nil}, subject, "client:web"},
		{claims{"sub": ""}, subject, "client:web"},
		{claims{"sub": nil, "username": "ann"}, subject, "ann"},
		{claims{"Sub": "root"}, subject, "alice"},
		{claims{"scope": " a  b "}, scope, "a b"},
		{claims{"scope": []any{"a", "read admin", "", nil, claims{}, "b"}}, scope, "a b"},
		{claims{"scope": "a\tadmin b c\u00a0admin"}, scope, "b"},
		{claims{"scope": "", "scp": "admin"}, scope, ""},
		{claims{"roles": "Site Admin"}, roles, []string{"Site Admin"}},
		{claims{"roles": []any{"a", 7, "x\ny", []string{"admin"}}}, roles, []string{"a", "7"}},
		{claims{"roles": []string{"a"}, "groups": []string{"admin"}}, roles, []string{"a"}},
		{claims{"roles": []string{}, "groups": []string{"admin"}}, roles, []string(nil)},
		{claims{"roles": claims{"admin": false}}, roles, []string(nil)},
	} {
		r.bothWays(c.given, nil, func(got *provider.Claims, err error) {
			require.NoError(t, err, c.given)
			assert.Equal(t, c.want, c.field(got), c.given)
		})
	}
}

func TestAPathMayHoldNamesWithDots(t *testing.T) {
	r := newRig(t)
	given := claims{
		"uid": 7, "jti": "j", "https://shop.example/roles": []string{"buyer"}, "roles": []string{"admin"},
		"ext":             claims{"plan": "pro", "tenant": "t", "secret": "x", "a.b": claims{"c": "read:all"}},
		"resource_access": claims{"api.v1": claims{"sid": "s"}},
	}
	r.bothWays(given, paths(provider.ClaimPaths{
		Subject: "uid", Roles: "https://shop.example/roles", Plan: "ext.plan", Scope: "ext.a.b.c", SessionID: "resource_access.api.v1.sid",
		Client: "absent", Extensions: []string{"uid", "ext.tenant", "ext.plan", "ext.absent", "https://shop.example/roles"},
	}), func(got *provider.Claims, err error) {
		require.NoError(t, err)
		assert.Equal(t, provider.Claims{
			Subject: "7", Roles: []string{"buyer"}, Plan: "pro", Scope: "read:all", SessionID: "s", TokenID: "j",
			Extensions: []byte(`{"ext":{"plan":"pro","tenant":"t"},"https://shop.example/roles":["buyer"],"uid":7}`),
		}, identity(got))
	})
}

func TestAUserWithoutTheSubjectClaimIsNotTheClient(t *testing.T) {
	r := newRig(t)
	byUID := paths(provider.ClaimPaths{Subject: "uid"})
	_, err := r.verify(r.JWT(nil), byUID)
	assertVerdict(t, reason.Invalid, err)

	got, err := r.verify(r.JWT(claims{"sub": "web"}), byUID)
	require.NoError(t, err)
	assert.Equal(t, "client:web", got.Subject)
}

func TestLeeway(t *testing.T) {
	now := time.Unix(1800000000, 0)
	at := func(seconds int) time.Time { return now.Add(time.Duration(seconds) * time.Second) }
	none, half := new(time.Duration(0)), new(30*time.Second)
	for i, c := range []struct {
		leeway    *time.Duration
		given     provider.Claims
		want      reason.Reason
		remaining time.Duration
	}{
		{nil, provider.Claims{Expires: at(60), NotBefore: at(30)}, reason.None, time.Minute},
		{nil, provider.Claims{Expires: at(60), NotBefore: at(31)}, reason.Premature, 0},
		{nil, provider.Claims{Expires: now}, reason.Expired, 0},
		{nil, provider.Claims{Expires: at(86400), IssuedAt: now}, reason.None, 24 * time.Hour},
		{none, provider.Claims{Expires: at(60), IssuedAt: at(1)}, reason.Premature, 0},
		{half, provider.Claims{Expires: at(600), NotBefore: at(2)}, reason.None, 630 * time.Second},
		{half, provider.Claims{Expires: at(600), NotBefore: at(120)}, reason.Premature, 0},
		{half, provider.Claims{Expires: at(-29)}, reason.None, time.Second},
		{half, provider.Claims{Expires: at(-30)}, reason.Expired, 0},
	} {
		remaining, err := provider.New(provider.Config{Leeway: c.leeway}).Timely(&c.given, now)
		assertVerdict(t, c.want, err, i)
		assert.Equal(t, c.remaining, remaining, i)
	}
	assert.Equal(t, 30*time.Second, provider.New(provider.Config{}).Skew())
	assert.Zero(t, provider.New(provider.Config{Leeway: none}).Skew())
}
