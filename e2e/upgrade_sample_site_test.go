package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

// A sample is a folder with what a release stored, as Redis commands, and what its callers were given.
const (
	sampleData    = "redis.txt"
	sampleCallers = "callers.json"

	sampleLife  = 10 * 365 * 24 * time.Hour // the longest that a session can be given
	sampleCrowd = 30                        // sessions of one subject, enough to spill
)

// sample is what the callers were given.
type sample struct {
	Written      time.Time
	Standings    map[string]sampleStanding // of own and outside tokens, by what is special about each
	Refresh      map[string]string         // unspent refresh tokens, by the same names
	Spent        string                    // a refresh token of the "refreshed" session
	ClientSecret string                    // of "service"
	JWKS         map[string]any
	Cursor       []byte // from before all the changes
	Changes      []uint64
}

type sampleStanding struct {
	Token  string
	Claims providerClaims `json:",omitempty"` // of an outside token
	Said   string
}

var sampleKeys = stack.Keys{Secret: "the secret of the stored samples and of nothing else", Admin: "sample-admin-key", Filter: "sample-filter-key"}

// sampleDraws take all of each kind of count.
var sampleDraws = &wire.DrawRequest{
	Limits: []*wire.Limit{
		{Name: "bucket", Count: 1, PeriodMs: wire.MaxLimitPeriodMs, Burst: 100},
		{Name: "address", Per: wire.Limit_PER_ADDRESS, Count: 1, PeriodMs: wire.MaxLimitPeriodMs, Burst: 100},
		{Name: "window", Algorithm: wire.Limit_ALGORITHM_WINDOW, Count: 100, PeriodMs: wire.MaxLimitPeriodMs},
	},
	Draws: []*wire.Draw{{Limit: 0, Key: []byte("alice"), Need: 100}, {Limit: 1, Key: []byte("192.0.2.1"), Need: 100}, {Limit: 2, Key: []byte("alice"), Need: 100}},
}

// sampleSite is one replica, with no proxy, and an issuer named "corp".
type sampleSite struct {
	*fleet
	corp *providertest.Server
}

func newSampleSite(t *testing.T) *sampleSite {
	t.Helper()
	return &sampleSite{&fleet{t: t, keys: sampleKeys, redis: site.StartRedis(t, stack.RedisOptions{})}, providertest.New(t)}
}

func (s *sampleSite) start(binary string) {
	config := site.TempFile(s.t, "issuers:\n"+s.corp.IntrospectedYAML("corp", "registered_only: true"))
	s.startAlone(stack.ServiceOptions{Binary: binary, Args: []string{"--config", config, "--lease", "10ms", "--login-url", unservedLoginPage}})
}

// startAlone starts a replica that stands in for both.
func (f *fleet) startAlone(options stack.ServiceOptions) {
	options.RedisURL, options.Keys = f.redis.URL(), f.keys
	f.startReplica(0, options)
	f.replicas[1], f.admins[1] = f.replicas[0], f.admins[0]
}

func marshalled(t *testing.T, message interface{ MarshalVT() ([]byte, error) }) []byte {
	t.Helper()
	raw, err := message.MarshalVT()
	require.NoError(t, err)
	return raw
}

// callAsFilter returns the body of the answer, or nil if that is a refusal.
func (f *fleet) callAsFilter(path string, body []byte) []byte {
	request, err := http.NewRequestWithContext(f.t.Context(), http.MethodPost, "http://"+f.anyReplica().FilterAddr+path, bytes.NewReader(body))
	require.NoError(f.t, err)
	request.Header.Set("Authorization", "Bearer "+f.keys.Filter)
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(f.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(f.t, err)
	if response.StatusCode != http.StatusOK {
		return nil
	}
	return answer
}

// said returns a token's refusal, or its subject, roles and scope.
func (f *fleet) said(text string) string {
	request := &wire.CheckRequest{Tokens: []string{text}}
	if _, err := token.Parse(text); err != nil {
		request.Issuers = []string{"corp"}
	}
	for {
		var answer wire.CheckResponse
		require.NoError(f.t, answer.UnmarshalVT(f.callAsFilter(wire.CheckPath, marshalled(f.t, request))))
		require.Len(f.t, answer.Results, 1)
		result := answer.Results[0]
		if result.Pending == nil {
			who := result.GetLive().GetIdentity()
			return cmp.Or(result.GetRefusal().GetReason(), strings.Join(strings.Fields(who.GetSubject()+" "+strings.Join(who.GetRoles(), ",")+" "+who.GetScope()), " "))
		}
		request.Pending = [][]byte{result.Pending}
		time.Sleep(poll)
	}
}

// changesSince returns the hashes and fingerprints that a filter would be told of.
func (f *fleet) changesSince(cursor []byte) (next []byte, changes []uint64) {
	var answer wire.SyncResponse
	require.NoError(f.t, answer.UnmarshalVT(f.callAsFilter(wire.SyncPath, marshalled(f.t, &wire.SyncRequest{Cursor: cursor, BloomCursor: cursor}))))
	for _, event := range answer.Events {
		changes = append(changes, event.Hash)
	}
	return answer.Cursor, append(changes, answer.GetBloom().GetFingerprints()...)
}

func (s *sampleSite) draw() []*wire.Drawn {
	var answer wire.DrawResponse
	require.NoError(s.t, answer.UnmarshalVT(s.callAsFilter(wire.DrawPath, marshalled(s.t, sampleDraws))))
	require.Len(s.t, answer.Results, len(sampleDraws.Draws))
	return answer.Results
}

func (s *sampleSite) jwks() (set map[string]any) {
	roundTrip(s.t, http.MethodGet, "http://"+s.anyReplica().Options.Listen+"/oauth2/jwks", "", "", &set)
	return set
}

func (s *sampleSite) restore(dir string) (stored sample) {
	data, err := os.ReadFile(filepath.Join(dir, sampleData))
	require.NoError(s.t, err)
	client := s.redisClient()
	for line := range strings.Lines(string(data)) {
		var command []any
		for quoted := range strings.SplitSeq(strings.TrimSuffix(line, "\n"), "\t") {
			word, err := strconv.Unquote(`"` + quoted + `"`)
			require.NoError(s.t, err)
			command = append(command, word)
		}
		require.NoError(s.t, client.Do(s.t.Context(), command...).Err())
	}
	callers, err := os.ReadFile(filepath.Join(dir, sampleCallers))
	require.NoError(s.t, err)
	require.NoError(s.t, json.Unmarshal(callers, &stored))
	return stored
}
