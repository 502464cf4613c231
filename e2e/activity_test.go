package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/envoy"
)

func TestEveryReplicaSeesTheWholeFleetsTraffic(t *testing.T) {
	f := newFleet(t, fleetOptions{edit: func(bootstrap map[string]any) {
		envoy.SetNode(bootstrap, "edge")
	}})
	live, dead := f.login("alice"), f.login("bob")
	f.revoke(admin.RevokeRequest{Token: dead, Reason: "left"})
	for _, l := range f.lanes() {
		l.use(dead)
	}

	for _, replica := range f.replicas {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			for _, l := range f.lanes() {
				l.use(live)
			}
			var seen admin.Activity
			roundTrip(f.t, http.MethodGet, replica.AdminURL()+"/v1/activity", f.keys.Admin, "", &seen)
			require.Len(t, seen.Workers, 4)
			assert.Equal(t, map[string]uint64{"revoked": 4, "missing": 4}, seen.Totals.Refusals) // a lane opens with no token
			assert.Positive(t, seen.Totals.Hits)
			assert.Equal(t, "edge", seen.Workers[0].Proxy)
			assert.NotNil(t, seen.Workers[0].BloomFill)
			assert.Len(t, seen.Redis, 1)

			var past admin.RevocationList
			roundTrip(f.t, http.MethodGet, replica.AdminURL()+"/v1/revocations", f.keys.Admin, "", &past)
			require.Len(t, past.Revocations, 1)
			assert.Subset(t, past.Revocations[0].Details, map[string]string{"subject": "bob", "reason": "left"})
		}, eventually, poll)
	}
}
