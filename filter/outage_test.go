package filter_test

import (
	"bytes"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/wire"
)

func TestAnOutageIsNamedAndNeverRemembered(t *testing.T) {
	for _, outage := range []reason.Reason{reason.ControlUnreachable, reason.StoreDown, reason.FilterKeyRejected} {
		r, cached := withBloom(t)
		r.floodOnce()
		unseen := r.issue("bob")
		r.outage = outage
		r.run(lease)
		r.exhaustUnlisted()
		for _, text := range []string{cached, unseen, r.forge()} {
			assert.Equal(t, outage.String(), r.use(text))
		}
		r.outage = reason.None
		assert.Equal(t, "alice", r.use(cached))
		assert.Equal(t, "bob", r.use(unseen))
	}
}

func TestAnOutageOfOneTokenIsNotRememberedEvenIfCalledFinal(t *testing.T) {
	r, _ := started(t)
	bob := r.issue("bob")
	a, b := r.ask(bob), r.ask(r.issue("carol"))
	check := r.take(wire.CheckPath)
	check.with(results(refusal("store_down", true), r.check(tokensOf(check.Call)[1]))).deliver()
	assert.Equal(t, "store_down", a.outcome)
	assert.Equal(t, "carol", b.outcome)
	assert.Equal(t, "bob", r.use(bob))
}

func TestOneDeadReplicaFailsNoRequest(t *testing.T) {
	r := newRig(t)
	a := r.ask(r.issue("bob"))
	r.take(wire.SyncPath).fail(reason.ControlUnreachable)
	r.skip(20 * time.Millisecond)
	r.take(wire.SyncPath).deliver()
	check := r.take(wire.CheckPath)
	r.skip(check.Timeout)
	check.fail(reason.ControlUnreachable)
	assert.Equal(t, "bob", r.await(a))
}

func TestADeadReplicasQuickFailuresFailNoRequest(t *testing.T) {
	r, _ := started(t)
	r.ask(r.issue("bob"))
	slow := r.take(wire.CheckPath)
	a := r.ask(r.issue("carol"))
	for range 8 {
		r.skip(20 * time.Millisecond)
		r.take(wire.CheckPath).fail(reason.ControlUnreachable)
	}
	slow.deliver()
	assert.Equal(t, "carol", r.await(a))
}

func TestAFailedBackgroundSyncIsRetriedBeforeTheLeaseEnds(t *testing.T) {
	r, cached := started(t)
	r.skip(lease / 2)
	for range 5 {
		r.take(wire.SyncPath).fail(reason.ControlUnreachable)
		r.skip(20 * time.Millisecond)
	}
	r.run(time.Millisecond)
	r.skip(lease / 2)
	assert.Equal(t, "alice", r.ask(cached).outcome)
}

func TestAnOutageDrawsNoStormOfCalls(t *testing.T) {
	r, cached := started(t)
	r.outage = reason.StoreDown
	r.flood(5, cached)
	assert.Less(t, r.count(filter.Syncs)+r.count(filter.CheckCalls), uint64(150), "for 10,000 requests")
}

func TestASilentServiceIsGivenUpOn(t *testing.T) {
	r, _ := started(t)
	a := r.ask(r.issue("bob"))
	for range 2 {
		assert.Equal(t, waiting, a.outcome)
		check := r.take(wire.CheckPath)
		r.skip(check.Timeout)
		check.fail(reason.StoreDown)
	}
	assert.Equal(t, "store_down", a.outcome)
}

const withGrace = `"outage_grace":"1m"`

func TestOutageGraceAdmitsOnlyCachedLiveTokensAndOnlyForItsLength(t *testing.T) {
	r, cached := started(t, withGrace)
	revoked, short, unseen := r.issue("bob"), r.issueFor("carol", 40*time.Second), r.issue("dave")
	r.use(revoked)
	r.use(short)
	r.run(10 * time.Second) // long enough to fall idle, but for the grace
	r.revoke(revoked)
	r.run(lease)

	r.outage = reason.ControlUnreachable
	r.run(time.Second)
	assert.Equal(t, "carol", r.ask(short).outcome)
	r.skip(58 * time.Second)
	assert.Equal(t, "alice", r.ask(cached).outcome)
	for _, text := range []string{revoked, short, unseen} {
		assert.Equal(t, "control_unreachable", r.use(text))
	}
	r.skip(2 * time.Second)
	assert.Equal(t, "control_unreachable", r.use(cached))
}

func TestOutageGraceNeedsAnOutage(t *testing.T) {
	r, cached := started(t, withGrace)
	r.revoke(cached)
	r.skip(lease)
	assert.Equal(t, "revoked", r.use(cached))

	r, cached = started(t, withGrace)
	r.outage = reason.FilterKeyRejected
	r.run(lease)
	assert.Equal(t, "filter_key_rejected", r.use(cached))
}

func TestNonsenseFromTheServiceAdmitsNobody(t *testing.T) {
	live := func(identity *wire.Identity) *wire.CheckResult {
		return &wire.CheckResult{Live: &wire.Live{Identity: identity, RemainingMs: math.MaxInt64, RecheckMs: math.MaxInt64}}
	}
	answers := map[string]*wire.CheckResponse{
		"no results":       results(),
		"too many results": results(live(&wire.Identity{Subject: "a"}), live(&wire.Identity{Subject: "b"})),
		"an empty result":  results(&wire.CheckResult{}),
		"no subject":       results(live(nil)),
		"a huge identity":  results(live(&wire.Identity{Subject: strings.Repeat("a", 1<<16)})),
	}
	for name, answer := range answers {
		r, _ := started(t)
		a := r.ask(r.forge())
		for a.outcome == waiting {
			_ = r.worker.Answered(r.take(wire.CheckPath).Call, bytes.NewReader(must(answer.MarshalVT())), r.now)
			r.skip(20 * time.Millisecond)
			r.work()
		}
		assert.Equal(t, "control_unreachable", a.outcome, name)
	}
}

func TestAnOldOutageDoesNotTakeAwayTheRetries(t *testing.T) {
	r, cached := started(t)
	r.outage = reason.ControlUnreachable
	r.use(r.issue("bob"))
	r.run(3 * time.Second)
	r.outage = reason.None
	r.skip(time.Minute)

	a := r.ask(cached)
	r.take(wire.SyncPath).fail(reason.ControlUnreachable)
	assert.Equal(t, "alice", r.await(a))
	a = r.ask(r.issue("carol"))
	r.take(wire.CheckPath).fail(reason.ControlUnreachable)
	assert.Equal(t, "carol", r.await(a))
}

func TestAWorkerRecoversFromAWrongTime(t *testing.T) {
	r, _ := started(t)
	r.skip(lease)
	r.take(wire.SyncPath).with(&wire.SyncResponse{Cursor: r.cursor(len(r.log)), LeaseMs: 250, NowUnixMs: math.MaxInt64}).deliver()
	r.skip(time.Minute)
	bob := r.issue("bob")
	r.use(bob)
	r.run(time.Millisecond)
	assert.Equal(t, "bob", r.use(bob))
}
