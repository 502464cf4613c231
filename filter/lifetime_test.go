package filter_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokengate/tokengate/filter"
	"github.com/tokengate/tokengate/shared/wire"
)

const shortRecheck = 80 * time.Millisecond

// keepBusy presents a token every millisecond while checks take a round trip, and
// returns how many of the requests had to wait.
func (r *rig) keepBusy(text string, d, roundTrip time.Duration) (waited int) {
	due := map[*flight]filter.Instant{}
	for end := r.now.Add(d); r.now < end; r.skip(time.Millisecond) {
		if r.ask(text).outcome == waiting {
			waited++
		}
		r.work()
		flights := r.network
		r.network = nil
		for _, f := range flights {
			if f.Path == wire.CheckPath && due[f] == 0 {
				due[f.serve()] = r.now.Add(roundTrip)
			}
			if r.now < due[f] {
				r.network = append(r.network, f)
			} else {
				f.deliver()
			}
		}
	}
	return waited
}

func TestNothingIsAdmittedPastTheRecheckOfASlowAnswer(t *testing.T) {
	for _, recheck := range []time.Duration{0, shortRecheck, 900 * time.Millisecond, 1200 * time.Millisecond} {
		r, cached := started(t)
		r.recheck = recheck
		bob := r.issue("bob")
		first := r.ask(bob)
		check := r.take(wire.CheckPath).serve()
		r.run(recheck)
		require.Equal(t, "alice", r.ask(cached).outcome, "the lease must not be what stops it")

		joined := r.ask(bob)
		check.deliver()
		assert.Equal(t, "bob", first.outcome, "it arrived before the check was sent")
		assert.Equal(t, waiting, joined.outcome, recheck)
		assert.Equal(t, waiting, r.ask(bob).outcome, recheck)
		assert.Equal(t, "bob", r.await(joined))
	}
}

func TestASilentRefreshDoesNotStretchAShortLife(t *testing.T) {
	r, _ := started(t)
	r.recheck = shortRecheck
	bob := r.issue("bob")
	r.ask(bob)
	r.take(wire.CheckPath).deliver()
	r.skip(shortRecheck - time.Nanosecond)
	assert.Equal(t, "bob", r.ask(bob).outcome)
	r.take(wire.CheckPath)
	r.skip(time.Nanosecond)
	assert.Equal(t, waiting, r.ask(bob).outcome)
}

func TestABusyTokenWithAShortLifeNeverWaits(t *testing.T) {
	for _, roundTrip := range []time.Duration{0, 10 * time.Millisecond, 35 * time.Millisecond} {
		r, _ := started(t)
		r.recheck = shortRecheck
		bob := r.issue("bob")
		r.use(bob)
		assert.Zero(t, r.keepBusy(bob, 2*time.Second, roundTrip), roundTrip)
		assert.InDelta(t, 50, r.count(filter.Checks), 3, "two checks to a life")
	}
}

func TestARoundTripLongerThanTheLifeStillServes(t *testing.T) {
	r, _ := started(t)
	r.recheck = shortRecheck
	bob := r.issue("bob")
	assert.Equal(t, 1000, r.keepBusy(bob, time.Second, shortRecheck+time.Millisecond))
	r.run(time.Millisecond)
	assert.Equal(t, map[string]int{"alice": 1, "bob": 1000}, tally(r.asked))
}

func TestAFailedRefreshIsRetriedWithinAShortLife(t *testing.T) {
	r, _ := started(t)
	r.recheck = shortRecheck
	bob := r.issue("bob")
	r.use(bob)
	r.skip(shortRecheck / 2)
	r.ask(bob)
	r.take(wire.CheckPath).with(results(refusal("store_down", false))).deliver()
	assert.Zero(t, r.keepBusy(bob, time.Second, 5*time.Millisecond))
}

func TestAnIdleDeadlineIsMovedInTheBackgroundAndEndsAQuietSession(t *testing.T) {
	r, _ := started(t)
	r.idleTimeout = 200 * time.Millisecond
	bob := r.issue("bob")
	r.use(bob)
	assert.Zero(t, r.keepBusy(bob, 2*time.Second, 5*time.Millisecond))
	r.run(2 * r.idleTimeout)
	assert.Equal(t, "idle", r.use(bob))
}

func TestAnIdleDeadlineThatAnotherWorkerMovedIsCheckedNotRefused(t *testing.T) {
	r, _ := started(t)
	r.idleTimeout = 200 * time.Millisecond
	bob := r.issue("bob")
	r.use(bob)
	for range 5 {
		r.run(r.idleTimeout / 2)
		r.check(bob)
	}
	assert.Equal(t, "bob", r.use(bob))
}

func TestATokensOwnExpiryDrawsNoRefreshes(t *testing.T) {
	r, _ := started(t)
	bob := r.issueFor("bob", 2*time.Second)
	r.use(bob)
	assert.Zero(t, r.keepBusy(bob, 1910*time.Millisecond, 0), "until the margin for a slow clock")
	assert.EqualValues(t, 2, r.count(filter.Checks))
}
