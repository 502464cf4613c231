package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/activity"
	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/e2e/site"
	"github.com/tokengate/tokengate/internal/stack"
)

func (d *deployment) limitMemory(t *testing.T, limit string) {
	t.Helper()
	client := redis.NewClient(&redis.Options{Addr: d.Redis.Addr})
	defer client.Close()
	require.NoError(t, client.ConfigSet(t.Context(), "maxmemory", limit).Err())
}

// lines returns how many unbroken lines a chart has.
func (b *tab) lines(chart, tone string) int {
	b.t.Helper()
	return b.count(`[aria-label="` + chart + `"] polyline` + tone)
}

func TestChartsShowTheTrafficThatWasSent(t *testing.T) {
	d := deploy(t)
	d.limitMemory(t, "64mb")
	token := d.Login("alice")
	b := d.console(t)
	b.callsFail = true
	b.see("No refusal was reported", "of its 64 MiB limit")

	for range 7 {
		require.Equal(t, http.StatusUnauthorized, d.use(""))
	}
	b.see(" 7 refusals in this chart") // though they needed no lookup
	for range 100 {
		require.Equal(t, http.StatusOK, d.use(token))
	}
	for range 3 {
		require.Equal(t, http.StatusForbidden, d.Status(d.gateway+"/admin", token))
	}
	b.see(" 110 requests in this chart", " 10 refusals in this chart")
	assert.Regexp(t, `^missing The request had no token.* 7 7 scope The token lacks a scope.* 3 3$`, b.text(`[aria-label="Refusals"] tbody`))
	assert.Regexp(t, `\b[1-9]\d+ hits in this chart`, b.text(`[aria-label="Hit rate"]`))
	assert.Contains(t, b.text(`[aria-label="Workers"] tbody`), "127.0.0.1")
	assert.Equal(t, "missing scope", b.text(`[aria-label="Refusals by reason"] .legend`))
	assert.Equal(t, 2, b.lines("Refusals by reason", ""))
	assert.Positive(t, b.lines("Redis memory", ".limit"))
	assert.Less(t, eval[float64](b, `Math.min(...[...document.querySelector("polyline.tone0").points].map((point) => point.y))`), 501.0,
		"the peak is in the upper half of the plot")

	b.press("Pause")
	before := b.text(".panels")
	polls := strings.Count(b.addresses(), "/v1/activity")
	b.await("two more polls", func() bool { return strings.Count(b.addresses(), "/v1/activity") >= polls+2 })
	assert.Equal(t, before, b.text(".panels"))
	b.press("Resume")

	d.Service.Kill()
	b.see("The service does not answer")
	assert.Equal(t, "– – – –", b.text(".panel strong"), "no figure may pass for the present")
	b.look("outage")
	d.StartReplica(d.Service.Options)
	b.await("the line to go on after a gap", func() bool { return b.lines("Traffic", ".tone0") == 2 })
	assert.Contains(t, b.text(".panels"), " 110 requests in this chart", "a restart neither loses nor repeats traffic")
	assert.Zero(t, b.count("[role=alert]"))

	b.press("Sessions")
	b.submit("Subject", "alice")
	b.see("1 live session")
	d.Redis.Kill()
	b.press("End all sessions")
	b.press("End them all")
	b.see("Redis did not confirm", "1 live session")
	b.press("Overview")
	b.see("Redis is down")
}

// Two made-up replicas answer in turn. Both hear 100 requests a second, but one has counted for far longer.
func TestReplicasThatAnswerInTurnGiveOneRate(t *testing.T) {
	const answers = 6 // one for signing in, one from each to count from, and three more
	s := site.Start(t, stack.ServiceOptions{})
	var turn atomic.Uint64
	b := signIn(t, front(t, s, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/v1/activity" {
			return false
		}
		n := min(turn.Add(1), answers) // from then on, the replica's clock stands still
		at, traffic := time.Unix(int64(n), 0), activity.Traffic{Requests: n%2*1e6 + 100*n, Refusals: map[string]uint64{}}
		assert.NoError(t, json.NewEncoder(w).Encode(admin.Activity{
			At: at, Replica: fmt.Sprint(n % 2), Totals: traffic, WorkerCount: 900,
			Workers: []activity.Worker{{ID: "1", Proxy: hostile("proxy") + strings.Repeat("W", 200), SyncedAt: at.Add(-3 * time.Minute), Traffic: traffic}},
			Redis:   []admin.RedisMemory{{UsedBytes: 2 << 30, LimitBytes: 8 << 30}, {UsedBytes: 900 << 20, LimitBytes: 1000 << 20}},
		}))
		return true
	}), s.Keys.Admin)
	b.await("every answer", func() bool { return turn.Load() > answers })

	assert.Equal(t, "Requests per second, at most 100", eval[string](b, `document.querySelector("svg").ariaLabel`))
	charted := eval[int](b, `parseInt(document.querySelector(".panel p").lastChild.data)`)
	assert.Greater(t, charted, 200)
	assert.Less(t, charted, 3*200, "each answer is 200 ahead of its replica's last, but their times overlap")
	assert.Equal(t, "90% of its 1000 MiB limit", b.text(".warning"))
	b.see("the fullest of 2 primaries", "the latest 1 of 900", "3 minutes ago")
	b.seeAsText("overview", "proxy")
}
