package e2e

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/shared/wire"
)

const leaseOver = 300 * time.Millisecond

func answering(contentType, body string) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", contentType)
		_, _ = w.Write([]byte(body))
	}
}

func TestP4_WhenTheAnswerCannotBeKnownItIs503(t *testing.T) {
	f := newFleet(t, fleetOptions{})
	f.awaitBloom(4)
	injecting := func(fault fault) func() { return func() { f.inject(fault) } }
	signalling := func(signal syscall.Signal, targets ...interface{ Pid() int }) func() {
		return func() {
			for _, target := range targets {
				require.NoError(t, syscall.Kill(target.Pid(), signal))
			}
		}
	}

	for _, outage := range []struct {
		name       string
		begin, end func()
		reasons    string
	}{
		{"connections are cut", injecting(cut), f.heal, "control_unreachable"},
		{"another server answers", injecting(answering("text/html", "")), f.heal, "control_unreachable"},
		{"answers are empty", injecting(answering(wire.ContentType, "")), f.heal, "control_unreachable"},
		{"answers are garbage", injecting(answering(wire.ContentType, "\xff\xff\xff")), f.heal, "control_unreachable"},
		{"answers break off", injecting(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			w.Header().Set("Content-Length", "100")
			answering(wire.ContentType, "\x0a")(w, r, nil)
		}), f.heal, "control_unreachable"},
		{"the key is wrong", injecting(func(w http.ResponseWriter, r *http.Request, replica http.Handler) {
			r.Header.Set("Authorization", "Bearer "+f.keys.Admin)
			replica.ServeHTTP(w, r)
		}), f.heal, "filter_key_rejected"},
		{
			"the replicas are frozen",
			signalling(syscall.SIGSTOP, f.replicas[0], f.replicas[1]), signalling(syscall.SIGCONT, f.replicas[0], f.replicas[1]),
			"control_unreachable",
		},
		{"Redis is frozen", signalling(syscall.SIGSTOP, f.redis), signalling(syscall.SIGCONT, f.redis), "store_down"},
		{"the replicas are dead", func() { f.replicas[0].Kill(); f.replicas[1].Kill() }, func() {
			f.startReplica(0, f.replicas[0].Options)
			f.startReplica(1, f.replicas[1].Options)
		}, "control_unreachable"},
		{"Redis is dead", f.redis.Kill, nil, "store_down"},
	} {
		t.Run(outage.name, func(t *testing.T) {
			cached, unseen := f.login("alice"), f.login("bob")
			f.await("200 alice", cached)
			outage.begin()
			time.Sleep(leaseOver)

			forwarded := f.upstreamCalls.Load()
			var all tally
			for _, l := range f.lanes() {
				for _, token := range []string{cached, unseen} {
					all.Go(func() {
						r := l.send(l.request(nil, "Bearer "+token))
						assert.Equal(t, "1", r.header.Get("Retry-After"))
						all.add(r.String())
					})
				}
			}
			assert.Equal(t, map[string]int{"503 " + outage.reasons: 8}, all.result())
			assert.Equal(t, forwarded, f.upstreamCalls.Load())

			if outage.end != nil {
				outage.end()
				f.await("200 alice", cached)
				f.await("200 bob", unseen)
			}
		})
	}
}

func TestOneSickReplicaIsPassedOver(t *testing.T) {
	f := newFleet(t, fleetOptions{})
	for _, p := range f.proxies {
		// As a replica answers when its link to Redis has gone silent.
		p.relay.inject(func(w http.ResponseWriter, r *http.Request, replica http.Handler) {
			if fmt.Sprint(r.Context().Value(http.LocalAddrContextKey)) != p.relay.addrs[0] {
				replica.ServeHTTP(w, r)
				return
			}
			time.Sleep(800 * time.Millisecond)
			w.Header().Set(wire.ReasonHeader, "store_down")
			w.WriteHeader(http.StatusServiceUnavailable)
		})
	}
	for _, p := range f.proxies {
		require.Eventually(t, func() bool { return p.stat(t, "cluster.tokengate.membership_healthy") == 1 }, eventually, poll)
	}
	for range 30 {
		f.expect("200 alice", f.login("alice"))
	}
}

func TestOutageGraceAdmitsCachedLiveTokensForItsLength(t *testing.T) {
	const grace = 4 * time.Second
	f := newFleet(t, fleetOptions{filter: `,"outage_grace":"4s"`})
	cached, revoked, unseen := f.login("alice"), f.login("bob"), f.login("carol")
	f.expect("200 alice", cached)
	f.expect("200 bob", revoked)
	f.revoke(admin.RevokeRequest{Token: revoked})

	f.inject(cut)
	began := time.Now()
	time.Sleep(leaseOver)
	f.expect("200 alice", cached)
	f.expect("503 control_unreachable", revoked)
	f.expect("503 control_unreachable", unseen)

	time.Sleep(time.Until(began.Add(grace + leaseOver)))
	f.expect("503 control_unreachable", cached)
}
