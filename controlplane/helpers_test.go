package controlplane_test

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane"
	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/httpapi"
	"github.com/tokengate/tokengate/controlplane/settings"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/internal/stack"
	"github.com/tokengate/tokengate/shared/wire"
)

const (
	secret      = "secret-0123456789abcdef0123456789"
	adminKey    = "admin-key-now"
	oldAdminKey = "admin-key-before"
	sessionKey  = "session-key-now"
	filterKey   = "filter-key-now"
	issuer      = "https://auth.example"
	loginPage   = "https://auth.example/login"

	// patience bounds a wait for what must happen, so that a test fails rather than hangs.
	patience = 20 * time.Second
)

func TestMain(m *testing.M) {
	logging.Disable() // go-redis would print each refused connection
	m.Run()
}

// replica is a running service, on a Redis of its own, and a client of it.
type replica struct {
	settings.Settings
	redis *storetest.Redis
	http  *http.Client
	log   lockedBuffer
	stop  func() error
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func configure(tb testing.TB) *replica {
	tb.Helper()
	return configureOn(tb, storetest.Start(tb))
}

func configureOn(tb testing.TB, redis *storetest.Redis) *replica {
	tb.Helper()
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	r := &replica{redis: redis, http: &http.Client{Transport: new(http.Transport), Timeout: patience, CheckRedirect: stay}}
	r.Settings = settings.Settings{
		Store: r.redis.StoreOptions(), Lease: 10 * time.Millisecond, Secrets: []string{secret},
		AdminKeys: []string{adminKey, oldAdminKey}, SessionKeys: []string{sessionKey}, FilterKeys: []string{filterKey},
		Issuer: issuer, LoginURL: loginPage,
	}
	for _, address := range []*string{&r.Listen, &r.AdminListen, &r.FilterListen} {
		var err error
		*address, err = stack.FreeAddr()
		require.NoError(tb, err)
	}
	return r
}

func (r *replica) run(tb testing.TB) *replica {
	tb.Helper()
	service, err := controlplane.Start(tb.Context(), &r.Settings, slog.New(slog.NewJSONHandler(&r.log, nil)))
	require.NoError(tb, err)
	ctx, cancel := context.WithCancel(context.WithoutCancel(tb.Context()))
	done := make(chan error)
	go func() { done <- service.Run(ctx) }()
	r.stop = sync.OnceValue(func() error {
		r.http.CloseIdleConnections()
		cancel()
		return <-done
	})
	tb.Cleanup(func() { assert.NoError(tb, r.stop()) })
	return r
}

func start(tb testing.TB) *replica {
	tb.Helper()
	return configure(tb).run(tb)
}

// startTwo returns two replicas on one Redis.
func startTwo(tb testing.TB) [2]*replica {
	tb.Helper()
	first := start(tb)
	return [2]*replica{first, configureOn(tb, first.redis).run(tb)}
}

// together makes n calls at once.
func together(n int, call func(i int) answer) []answer {
	answers := make([]answer, n)
	var all sync.WaitGroup
	for i := range answers {
		all.Go(func() { answers[i] = call(i) })
	}
	all.Wait()
	return answers
}

func withStatus(answers []answer, status int) []answer {
	return slices.DeleteFunc(slices.Clone(answers), func(a answer) bool { return a.StatusCode != status })
}

// stored returns all that a call could change, once the service has written what
// it writes by itself on starting.
func (r *replica) stored(t *testing.T) map[string]any {
	t.Helper()
	r.awaitSnapshot(t)
	return r.redis.Contents(t, "subject", "session", "index", "log", "standing", "counters", "code", "challenge", "config")
}

func (r *replica) awaitSnapshot(t *testing.T) {
	t.Helper()
	await(t, func() bool { return r.filter(t, wire.SnapshotPath, "").StatusCode == http.StatusOK })
}

func await(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "it never happened")
	}
}

type answer struct {
	*http.Response
	body []byte
}

// call sends a request, given as "METHOD /path".
func (r *replica) call(t *testing.T, address, line, key, body string) answer {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+address+path, strings.NewReader(body))
	require.NoError(t, err)
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	return r.send(t, request)
}

func (r *replica) send(t *testing.T, request *http.Request) answer {
	t.Helper()
	response, err := r.http.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	return answerOf(t, response)
}

func answerOf(t *testing.T, response *http.Response) answer {
	t.Helper()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return answer{response, body}
}

func (r *replica) admin(t *testing.T, line, body string) answer {
	t.Helper()
	return r.call(t, r.AdminListen, line, adminKey, body)
}

func (r *replica) filter(t *testing.T, path, body string) answer {
	t.Helper()
	return r.call(t, r.FilterListen, "POST "+path, filterKey, body)
}

func (r *replica) client() *admin.Client { return admin.NewClient("http://"+r.AdminListen, adminKey) }

func (r *replica) issue(t *testing.T, body string) admin.Issued {
	t.Helper()
	return decoded[admin.Issued](t, r.admin(t, "POST /v1/sessions", body), http.StatusCreated)
}

func (r *replica) revoke(t *testing.T, body string) admin.Revocation {
	t.Helper()
	return decoded[admin.Revocation](t, r.admin(t, "POST /v1/revocations", body), http.StatusOK)
}

func (r *replica) list(t *testing.T, query string) admin.SessionPage {
	t.Helper()
	return decoded[admin.SessionPage](t, r.admin(t, "GET /v1/sessions?"+query, ""), http.StatusOK)
}

func decoded[T any](t *testing.T, a answer, status int) (value T) {
	t.Helper()
	require.Equal(t, status, a.StatusCode, "%s", a.body)
	require.Equal(t, "no-store", a.Header.Get("Cache-Control"))
	require.NoError(t, json.Unmarshal(a.body, &value, json.RejectUnknownMembers(true)))
	return value
}

func (a answer) problem(t *testing.T, status int) httpapi.Problem {
	t.Helper()
	p := decoded[httpapi.Problem](t, a, status)
	assert.Equal(t, "application/problem+json", a.Header.Get("Content-Type"))
	assert.Equal(t, status, p.Status)
	assert.Equal(t, http.StatusText(status), p.Title)
	return p
}

func encoded(tb testing.TB, message interface{ MarshalVT() ([]byte, error) }) string {
	tb.Helper()
	raw, err := message.MarshalVT()
	require.NoError(tb, err)
	return string(raw)
}

func checkOf(t *testing.T, tokens ...string) string {
	t.Helper()
	return encoded(t, &wire.CheckRequest{Tokens: tokens})
}

func (a answer) message(t *testing.T, into interface{ UnmarshalVT([]byte) error }) {
	t.Helper()
	require.Equal(t, http.StatusOK, a.StatusCode, "%s", a.body)
	require.Equal(t, wire.ContentType, a.Header.Get("Content-Type"))
	require.NoError(t, into.UnmarshalVT(a.body))
}

func (r *replica) check(t *testing.T, token string) *wire.CheckResult {
	t.Helper()
	return r.ask(t, wire.CheckPath, token)
}

func (r *replica) ask(t *testing.T, path, token string) *wire.CheckResult {
	t.Helper()
	var checked wire.CheckResponse
	r.filter(t, path, checkOf(t, token)).message(t, &checked)
	require.Len(t, checked.Results, 1)
	return checked.Results[0]
}

// standing is "live", or the reason that a proxy would be given.
func (r *replica) standing(t *testing.T, token string) string {
	t.Helper()
	return cmp.Or(r.check(t, token).GetRefusal().GetReason(), "live")
}
