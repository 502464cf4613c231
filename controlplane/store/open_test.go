package store_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/store"
	"github.com/tokengate/tokengate/controlplane/storetest"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

// mistake is a change to good options, and a pattern for what Open must say of it.
type mistake struct {
	name, want string
	make       func(*store.Options)
}

func inMode(mode store.Mode, query string) func(*store.Options) {
	return func(o *store.Options) {
		address, _, _ := strings.Cut(o.URL, "?")
		o.Mode, o.URL = mode, address+query
		if mode != store.Sentinel {
			o.SentinelPassword = ""
		}
	}
}

// Where a mistake brings the store to the wrong kind of server, that server knows its user.
func modeMistakes(r *storetest.Redis) []mistake {
	asSentinelUser := func(mode store.Mode) func(*store.Options) {
		return func(o *store.Options) {
			o.URL, o.Password = strings.Replace(o.URL, redisgroup.User+"@", redisgroup.SentinelUser+"@", 1), o.SentinelPassword
			inMode(mode, "")(o)
		}
	}
	toSentinel := func(o *store.Options) {
		inMode(store.Sentinel, "?master_name=x&sentinel_username="+redisgroup.User)(o)
		o.SentinelPassword = o.Password
	}
	return map[redisgroup.Mode][]mistake{
		redisgroup.Single: {
			{"cluster mode", "cluster mode.*cluster support disabled", inMode(store.Cluster, "")},
			{"sentinel mode", "sentinel mode.*unknown command", toSentinel},
			{"a replica's address", "not a primary", func(o *store.Options) {
				o.URL = strings.Replace(o.URL, r.Group.Nodes[0].Addr, r.Group.Nodes[1].Addr, 1)
			}},
		},
		redisgroup.Sentinel: {
			{"single mode", "--redis-mode sentinel", asSentinelUser(store.Single)},
			{"cluster mode", "cluster mode.*unknown command", asSentinelUser(store.Cluster)},
			{"another master_name", "No such master", func(o *store.Options) { o.URL = strings.Replace(o.URL, "master_name=", "master_name=x", 1) }},
			{"the Sentinels' password", "sentinel mode.*WRONGPASS", func(o *store.Options) { o.SentinelPassword += "x" }},
		},
		redisgroup.Cluster: {
			{"single mode", "--redis-mode cluster", inMode(store.Single, "")},
			{"sentinel mode", "sentinel mode.*unknown command", toSentinel},
		},
	}[r.Group.Mode()]
}

func assertRefused(t *testing.T, options store.Options, m mistake) {
	t.Helper()
	m.make(&options)
	s, err := store.Open(t.Context(), options, slog.New(slog.DiscardHandler))
	if err == nil {
		s.Close()
	}
	if assert.Error(t, err, m.name) {
		assert.Regexp(t, "(?s)"+m.want, err.Error(), m.name)
		assert.NotContains(t, err.Error(), options.Password, m.name)
	}
}

func TestFault_OpenSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	otherAuthority := storetest.StartGroup(t, redisgroup.Options{}).Group.Access.CAFile
	inModes(t, allModes, redisgroup.Options{Replicas: 1}, func(t *testing.T, r *storetest.Redis) {
		t.Helper()
		for _, m := range append(modeMistakes(r),
			mistake{"another authority", "unknown authority", func(o *store.Options) { o.CAFile = otherAuthority }},
			mistake{"no client certificate", "certificate", func(o *store.Options) { o.CertFile, o.KeyFile = "", "" }},
			mistake{"the password", "WRONGPASS", func(o *store.Options) { o.Password += "x" }},
			mistake{"too many acks", "1 of the 2 that --redis-acks", func(o *store.Options) { o.Acks = new(2) }},
		) {
			assertRefused(t, r.StoreOptions(), m)
		}
		for _, sentinel := range r.Group.Sentinels { // which were sent a data node's commands
			require.NoError(t, sentinel.Client.ACLLogReset(t.Context()).Err())
		}
	})
}

func TestFault_OpenRefusesAPrimaryWithNoReplicaUnlessToldNotToWait(t *testing.T) {
	t.Parallel()
	inModes(t, failoverModes, redisgroup.Options{}, func(t *testing.T, r *storetest.Redis) {
		t.Helper()
		assertRefused(t, r.StoreOptions(), mistake{"default acks", "0 of the 1 that --redis-acks", func(o *store.Options) { o.Acks = nil }})
		storetest.Login(t, openWithAcks(t, r, 0), "alice")
	})
}

func TestFault_OpenWaitsForANodeThatIsSlowToGreetIt(t *testing.T) {
	t.Parallel()
	r := storetest.StartCluster(t)
	node := r.Group.Nodes[0]
	require.NoError(t, node.Freeze())
	time.AfterFunc(300*time.Millisecond, func() { _ = node.Thaw() })
	storetest.Login(t, r.Open(t), "alice")
}
