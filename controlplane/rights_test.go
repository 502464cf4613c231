package controlplane_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/provider/providertest"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
	"github.com/tokengate/tokengate/shared/wire"
)

// A group fails its test if Redis denies anything, which covers the service's background work too.
func TestTheServiceNeedsOnlyTheRightsInTheManual(t *testing.T) {
	t.Parallel()
	for _, mode := range []redisgroup.Mode{redisgroup.Sentinel, redisgroup.Cluster} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			redis, signer, asked := storetest.StartGroup(t, redisgroup.Options{Mode: mode, Replicas: 1}), providertest.New(t), providertest.New(t)
			f := startFleetOn(t, redis, func(*replica) {}, signer.Config("signer"), asked.IntrospectedConfig("asked"))

			web := f.register(t, webApp)
			require.Equal(t, http.StatusOK, f.admin(t, "GET /v1/clients", "").StatusCode)
			user := f.token(t, web, refreshing(f.login(t, web).RefreshToken)).tokens(t).AccessToken
			machine, bob := f.token(t, web, clientCredentials).tokens(t).AccessToken, f.issue(t, `{"subject": "bob"}`).AccessToken
			assert.Len(t, f.list(t, "subject=bob").Sessions, 1)

			registered, jwt := asked.Opaque(nil), signer.JWT(claims{"iat": in(5 * time.Second)})
			require.Equal(t, http.StatusCreated, f.announce(t, "asked", registered).StatusCode)
			f.expect(t, "live", jwt, registered)
			for _, token := range []string{user, machine, bob} {
				assert.Equal(t, "live", f.standing(t, token))
			}

			f.revoke(t, `{"token": "`+registered+`"}`)
			f.revoke(t, `{"subject": "bob"}`)
			f.revoke(t, `{"client_id": "web"}`)
			f.expect(t, "revoked!", registered)
			for _, token := range []string{user, machine, bob} {
				assert.Equal(t, "revoked", f.standing(t, token))
			}

			f.awaitDraw(t)
			var drawn wire.DrawResponse
			f.draw(t).message(t, &drawn)
			assert.EqualValues(t, 1, drawn.Results[0].Granted)

			f.awaitSnapshot(t)
			redis.Must(t, "DEL", storetest.SnapshotKey)
			await(t, func() bool { return redis.Exists(t.Context(), storetest.SnapshotKey).Val() == 1 })
		})
	}
}
