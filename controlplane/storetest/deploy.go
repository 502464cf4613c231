package storetest

import (
	"flag"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

// A pause of a busy machine should not pass for a failure.
const patientDownAfter = 15 * time.Second

var topologies = map[string]redisgroup.Options{
	"single":   {Mode: redisgroup.Single},
	"sentinel": {Mode: redisgroup.Sentinel, Replicas: 2, DownAfter: patientDownAfter},
	"cluster":  {Mode: redisgroup.Cluster, Primaries: 3, Replicas: 1, DownAfter: patientDownAfter},
}

// spares are the groups that no test is using. One takes seconds to start.
var spares struct {
	sync.Mutex
	groups []*Redis
}

// Main runs the tests of a package that calls Deploy.
func Main(m *testing.M) {
	logging.Disable() // go-redis would print each refused connection
	// The tests mostly wait, so more can run at once than there are cores.
	_ = flag.Set("test.parallel", "4") // the command line is read later, and wins
	m.Run()
	for _, r := range spares.groups {
		r.stop()
	}
}

// Deploy gives a test an empty Redis in the topology that STORETEST_MODE names, as
// StartGroup would, or else a lone server. The test must leave its processes and users alone.
func Deploy(tb testing.TB) *Redis {
	tb.Helper()
	mode := os.Getenv("STORETEST_MODE")
	if mode == "" {
		return Start(tb)
	}
	require.Contains(tb, topologies, mode, "STORETEST_MODE")

	r := takeSpare()
	if r == nil {
		r = startGroup(tb, topologies[mode])
	}
	tb.Cleanup(func() {
		if r.checkRights(tb); tb.Failed() {
			r.keepLogs(tb)
			r.stop()
			return
		}
		spares.Lock()
		defer spares.Unlock()
		spares.groups = append(spares.groups, r)
	})
	r.MustOnAll(tb, "CONFIG", "SET", "maxmemory", 0, "maxmemory-policy", "noeviction")
	r.MustOnAll(tb, "SCRIPT", "FLUSH")
	r.Flush(tb)
	return r
}

func takeSpare() (r *Redis) {
	spares.Lock()
	defer spares.Unlock()
	if len(spares.groups) > 0 {
		r, spares.groups = spares.groups[0], spares.groups[1:]
	}
	return r
}
