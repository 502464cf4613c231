package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
)

// A new configuration is a second root context in the same VM, and the old one is
// deleted once its last stream has gone.
func TestTheConfigurationChangesUnderLoad(t *testing.T) {
	discovered, edit := discoverFilter(t)
	f := newFleet(t, fleetOptions{edit: edit})

	token := f.login("alice")
	stop := load(t, f.lanes(), 2, func(l *lane) string { return l.use(f.login("bob")) })
	for version := range uint64(3) {
		f.expect("200 alice", token)
		require.NoError(t, discovered.Configure(fmt.Sprintf(`{"cluster":"tokengate","key_env":"TOKENGATE_FILTER_KEY","cache_size":%d}`, 1000+version)))
		require.Eventually(t, func() bool { return f.count("restarts") >= 4*(version+2) }, eventually, poll)
	}
	assertOnly(t, stop(), "200 bob")
	f.revoke(admin.RevokeRequest{Token: token})
	f.expect("401 revoked", token)
}
