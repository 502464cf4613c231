package controlplane_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tokengate/tokengate/controlplane/provider/providertest"
)

func TestForgedNoticesCostRedisLittleAndKeepOutNoRealOne(t *testing.T) {
	t.Parallel()
	const forgeries = 1000
	idp, forger := providertest.New(t), providertest.New(t)
	f := startFleet(t, idp.Config("corp"))
	token := idp.JWT(claims{"sid": "s"})
	f.expect(t, "live", token)
	allowed := func(since time.Time) float64 { return 100 + 100*time.Since(since).Seconds() }

	claimed := claims{"iss": idp.URL, "sid": "s"}
	badSignature := forger.LogoutToken(claimed)
	forger.AddKey("unknown", providertest.ES256)
	for _, forgery := range []string{badSignature, forger.LogoutToken(claimed)} {
		started, reads := time.Now(), f.redis.Calls(t, "mget")
		for range forgeries {
			assert.Contains(t, []int{http.StatusBadRequest, http.StatusServiceUnavailable}, f.backchannel(t, forgery).StatusCode)
		}
		assert.Less(t, float64(f.redis.Calls(t, "mget")-reads), allowed(started))
	}

	assert.Equal(t, http.StatusOK, f.backchannel(t, idp.LogoutToken(claims{"sid": "s"})).StatusCode)
	f.expect(t, "revoked!", token)
}
