package filter_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/wire"
)

func TestMissesForOneTokenShareACheckAndDifferentTokensShareACall(t *testing.T) {
	r, _ := started(t)
	var all []*asking
	for i := range 300 {
		text := r.issue(strconv.Itoa(i))
		all = append(all, r.ask(text), r.ask(text))
	}
	r.run(time.Millisecond)
	for i, a := range all {
		assert.Equal(t, strconv.Itoa(i/2), a.outcome)
	}
	assert.EqualValues(t, 1+300, r.count(filter.Checks))
	assert.EqualValues(t, 1+2, r.count(filter.CheckCalls), "a call holds 256 tokens")
}

func TestASilentCallDoesNotHoldUpLaterMisses(t *testing.T) {
	r, _ := started(t)
	for range 4 {
		r.ask(r.issue("stuck"))
		r.skip(5 * time.Millisecond)
		r.take(wire.CheckPath)
	}
	assert.Equal(t, "bob", r.use(r.issue("bob")))
}

func TestALifetimeCountsFromTheSendingOfItsCheck(t *testing.T) {
	r, _ := started(t)
	bob := r.issueFor("bob", time.Second)
	expiry := r.now.Add(time.Second)
	r.ask(bob)
	check := r.take(wire.CheckPath).serve()
	r.run(600 * time.Millisecond)
	check.deliver()

	r.run(expiry.Sub(r.now) - time.Second/25 - time.Nanosecond)
	assert.Equal(t, "bob", r.ask(bob).outcome)
	r.skip(time.Nanosecond)
	a := r.ask(bob)
	assert.Equal(t, waiting, a.outcome, "a slow clock would show this time at the expiry")
	assert.Equal(t, "bob", r.await(a))
	r.skip(expiry.Sub(r.now))
	assert.Equal(t, "expired", r.use(bob))
}

func TestAnEntryThatEndsEarlyIsCheckedNotRefused(t *testing.T) {
	r, _ := started(t)
	bob := r.issueFor("bob", time.Second)
	r.ask(bob)
	check := r.take(wire.CheckPath)
	r.run(500 * time.Millisecond) // on its way out, so the entry ends at half time
	check.deliver()
	r.run(400 * time.Millisecond)
	assert.Equal(t, "bob", r.use(bob))
}

func TestGarbageAndExpiredTokensCostNoCall(t *testing.T) {
	r, _ := started(t)
	expired := r.issueFor("bob", time.Millisecond)
	r.run(lease)
	good := r.issue("carol")

	assert.Equal(t, "expired", r.ask(expired).outcome)
	for _, garbage := range []string{"", "x", good[:len(good)-1], good + "A", good[:20] + "!" + good[21:]} {
		assert.Equal(t, "malformed", r.ask(garbage).outcome)
	}
	r.run(time.Millisecond)
	assert.EqualValues(t, 1, r.count(filter.Checks))
}

func TestEntriesLapseAtAboutHalfTheirLifeAndNotTogether(t *testing.T) {
	lapsedAfter := func(age time.Duration) (lapsed int) {
		r, cached := started(t)
		r.recheck = 100 * time.Second
		tokens := make([]string, 1000)
		for i := range tokens {
			tokens[i] = r.issue("bob")
			r.ask(tokens[i])
		}
		r.run(time.Millisecond)
		r.skip(age)
		r.use(cached)
		for _, text := range tokens {
			if r.ask(text).outcome == waiting {
				lapsed++
			}
		}
		return lapsed
	}
	assert.Zero(t, lapsedAfter(39*time.Second))
	assert.InDelta(t, 250, lapsedAfter(45*time.Second), 60)
	assert.InDelta(t, 750, lapsedAfter(55*time.Second), 60)
	assert.Equal(t, 1000, lapsedAfter(61*time.Second))
}

func TestAnEntryInUseIsRefreshedWithoutAWait(t *testing.T) {
	r, _ := started(t)
	r.recheck = 10 * time.Second
	bob := r.issue("bob")
	r.use(bob)
	for range 300 {
		r.run(100 * time.Millisecond)
		assert.Equal(t, "bob", r.ask(bob).outcome)
	}
	assert.InDelta(t, 10, r.count(filter.Checks), 2)

	r.sessions[bob].revoked = true // behind the log's back
	r.run(6 * time.Second)
	assert.Equal(t, "revoked", r.use(bob))
}

func TestAFinalRefusalIsRememberedFor30To60Seconds(t *testing.T) {
	r, _ := started(t)
	forged := r.forge()
	r.use(forged)
	r.skip(29 * time.Second)
	assert.Equal(t, "unknown", r.ask(forged).outcome)
	r.skip(32 * time.Second)
	assert.Equal(t, waiting, r.ask(forged).outcome)
}

func TestARefusalThatCanChangeIsNotRememberedNorGivenToLatecomers(t *testing.T) {
	r, _ := started(t)
	bob := r.issue("bob")
	early := r.ask(bob)
	check := r.take(wire.CheckPath).with(results(refusal("not_yet_valid", false)))
	late := r.ask(bob)
	check.deliver()

	assert.Equal(t, "unknown", early.outcome)
	assert.Equal(t, "bob", r.await(late))
}

func TestARestartForgetsRefusals(t *testing.T) {
	r, _ := started(t)
	remembered, inFlight := r.issue("bob"), r.issue("carol")
	r.ask(remembered)
	r.take(wire.CheckPath).with(results(refusal("unknown", true))).deliver()
	r.ask(inFlight)
	check := r.take(wire.CheckPath).with(results(refusal("unknown", true)))

	r.loseLog() // as when an empty Redis gives way to the real one
	r.run(lease)
	check.deliver()
	assert.Equal(t, "bob", r.use(remembered))
	assert.Equal(t, "carol", r.use(inFlight))
}

func TestAnAbandonedRequestGetsNoVerdict(t *testing.T) {
	r, _ := started(t)
	bob := r.issue("bob")
	gone, stays := r.ask(bob), r.ask(bob)
	r.worker.Finish(filter.RequestID(len(r.asked) - 2))
	assert.Equal(t, "bob", r.await(stays))
	r.run(3 * time.Second)
	assert.Equal(t, waiting, gone.outcome)
	assert.True(t, r.worker.Idle(r.now))
}

func TestWaitersAreServedThoughTheCacheCannotHoldThemAll(t *testing.T) {
	r, _ := started(t, `"cache_size":1`)
	var all []*asking
	for range 5000 {
		all = append(all, r.ask(r.issue("bob")))
	}
	r.run(time.Millisecond)
	for _, a := range all {
		assert.Equal(t, "bob", a.outcome)
	}
	assert.EqualValues(t, 1+5000, r.count(filter.Checks))
}
