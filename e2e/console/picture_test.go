package console_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
)

// picture takes docs/console.png: users come and go for a minute, and a revoked one keeps trying for a while.
func (d *deployment) picture(t *testing.T) {
	d.limitMemory(t, "8mb")
	revoked, expired := d.Login("revoked"), d.issue(t, admin.Claims{Subject: "expired"}, admin.Terms{AccessTTL: "1ms"}).AccessToken
	_, err := d.Admin.Revoke(t.Context(), admin.RevokeRequest{Token: revoked})
	require.NoError(t, err)
	users := []string{d.Login("first")}
	d.use(users[0])

	b := d.console(t)
	const tick = 100 * time.Millisecond
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for step, start := 0, time.Now(); time.Since(start) < time.Minute; step++ {
		<-ticker.C
		seconds := time.Since(start).Seconds()
		users = append(users, d.Login(fmt.Sprint("user", step)))
		for i := range int(22 + 6*math.Sin(seconds/7) + seconds/6) {
			d.use(users[len(users)-1-i%min(len(users), 20)])
		}
		for range int(7 * math.Exp(-(seconds-32)*(seconds-32)/36)) {
			d.use(revoked)
		}
		d.use(expired)
		if step%3 == 0 {
			d.Status(d.gateway+"/admin", users[0])
		}
	}
	b.look("overview")
}
