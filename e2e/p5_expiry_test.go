package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/shared/token"
)

func TestP5_NothingExtendsATokenPastItsExpiry(t *testing.T) {
	f := newFleet(t, fleetOptions{filter: `,"outage_grace":"1m"`})
	for _, c := range []struct {
		name          string
		before, after func() // the first use
		refusal       string
	}{
		{"the cache", f.heal, f.heal, "401 expired"},
		{"a slow answer", func() { f.inject(slow(300 * time.Millisecond)) }, f.heal, "401 expired"},
		{"a grace period", f.heal, func() { f.inject(cut) }, "503 control_unreachable"},
	} {
		t.Run(c.name, func(t *testing.T) {
			text := f.issue(&admin.IssueRequest{Subject: "alice", AccessTTL: "2s"}).AccessToken
			parsed, err := token.Parse(text)
			require.NoError(t, err)
			expiry := time.UnixMilli(parsed.Expiry)

			c.before()
			f.expect("200 alice", text)
			c.after()
			var early, late tally
			stop := load(t, f.lanes(), 1, func(l *lane) string {
				began := time.Now()
				outcome := l.use(text)
				if began.After(expiry) {
					late.add(outcome)
				} else if time.Now().Before(expiry.Add(-time.Millisecond)) {
					early.add(outcome)
				}
				return outcome
			})
			time.Sleep(time.Until(expiry.Add(300 * time.Millisecond)))
			f.expect(c.refusal, text)
			stop()

			assertOnly(t, early.result(), "200 alice", "503")
			assert.Positive(t, early.result()["200 alice"])
			assertOnly(t, late.result(), c.refusal)
		})
	}
}
