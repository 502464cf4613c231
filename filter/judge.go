package filter

import (
	"cmp"
	"slices"
	"time"

	"github.com/tokengate/tokengate/shared/reason"
	"github.com/tokengate/tokengate/shared/token"
)

const (
	// patience is the age past which a request starts no further wait. It allows
	// one retry after a call has timed out.
	patience = callTimeout + 500*time.Millisecond
	// maxParked bounds the waiting candidates. Tokens in the cache or the Bloom
	// filter may fill twice as many places, so forgeries cannot crowd them out.
	maxParked = 16384
	// maxParkedBytes bounds their requests' tokens, with a reserve of the same kind.
	maxParkedBytes, reservedBytes = 100 << 20, 28 << 20
	// busyFor is how long after a request the worker keeps its lease running.
	busyFor = 2 * time.Second
)

type event uint8

const (
	nothing event = iota
	aSync
	aCheck
)

// step is what an undecided candidate needs next.
type step struct {
	await event
	class class
	lane  *lane
}

// judge returns the entry that admits a candidate now. Failing that, it leaves the
// candidate with a refusal or something to wait for.
func (w *Worker) judge(r *request, c *candidate, now Instant) entry {
	c.next = step{}
	cached := c.answer
	if cached == nil {
		cached = w.cache.get(c.token, r.policy.own.id, r.policy.outside.id)
	}
	if cached != nil {
		if ground, ok := w.admits(r, cached, now); ok {
			c.refusal, c.ground = reason.None, ground
			w.busyUntil = now.Add(busyFor)
			w.refreshIfDue(c.token, cached, now)
			return cached
		}
	}
	if c.refusal != reason.None || c.parked {
		return nil
	}

	var next step
	c.ground = byRule
	if cached != nil {
		next = w.renew(cached, w.laneOf(cached, c.token), now)
	} else if next, c.refusal = w.screen(r, c, now); c.refusal != reason.None {
		return nil
	}
	w.busyUntil = now.Add(busyFor)
	if c.refusal = w.mayWait(r, c, next, now); c.refusal == reason.None {
		c.next = next
	}
	return nil
}

// admits applies the lease rule to one request.
func (w *Worker) admits(r *request, cached entry, now Instant) (ground, bool) {
	if now >= cached.expiresAt() || w.stamps.outdate(cached, w.lastCall) {
		return byRule, false
	}
	if r.arrived < w.syncs.leaseEnd && now < cached.lapsesAt() || cached.call() > r.lastCall {
		return byRule, true
	}
	return byGrace, w.inGrace(r)
}

func (w *Worker) inGrace(r *request) bool {
	grace := w.grace()
	return grace > 0 && w.syncs.link.failure != reason.None && r.arrived < w.syncs.leaseEnd.Add(grace)
}

// grace is for outages, and a rejected key is a mistake that should show at once.
func (w *Worker) grace() time.Duration {
	if w.syncs.link.failure == reason.FilterKeyRejected {
		return 0
	}
	return w.config.outageGrace
}

// renew says how to make an entry usable again.
func (w *Worker) renew(cached entry, l *lane, now Instant) step {
	// Far behind the log, one check is quicker than catching up.
	if now >= cached.lapsesAt() || w.stamps.outdate(cached, w.lastCall) || w.syncs.behind {
		return step{aCheck, known, l}
	}
	return step{aSync, known, l}
}

// laneOf returns the lane that an entry came by.
func (w *Worker) laneOf(e entry, bearer string) *lane {
	return w.lanes.of(w.config.realms[e.realm()], bearer)
}

// screen refuses an uncached token if that takes no check.
func (w *Worker) screen(r *request, c *candidate, now Instant) (step, reason.Reason) {
	realm := r.policy.own
	switch parsed, own := parseAccessToken(c.token); {
	case own && parsed.Expiry <= w.syncs.serviceTime:
		w.busyUntil = now.Add(busyFor) // or a wrong time, once heard, would stand for good
		return step{}, reason.Expired
	case own:
	case r.policy.outside.isOutside() && token.IsOutside(c.token):
		realm = r.policy.outside
	default:
		return step{}, reason.Malformed
	}
	l := w.lanes.of(realm, c.token)
	if !w.syncs.started() {
		// The first sync outdates every check sent before it.
		return step{aSync, unscreened, l}, reason.None
	}
	if refusal := w.recall(realm, c.token, now); refusal != reason.None {
		c.ground = byMemory
		return step{}, refusal
	}

	switch {
	case w.bloom.filter == nil || realm.isOutside() && w.escapesBloom(realm, c.token):
		return step{aCheck, unscreened, l}, reason.None
	case w.bloom.filter.MayHold(token.DigestOf(c.token).Fingerprint()):
		return step{aCheck, listed, l}, reason.None
	case w.bloom.completeAsOf > r.lastCall:
		// The client had the token before that sync was sent, so if it had been
		// issued, the sync would have brought its fingerprint. This is not
		// remembered: a flood would push out the refusals that cost a check.
		c.ground = byBloom
		return step{}, reason.Unknown
	case w.bloom.behind && l.affords(c.token, unscreened, now):
		return step{aCheck, unscreened, l}, reason.None
	case l.affords(c.token, unlisted, now):
		// On a quiet day this is a login of a moment ago: save it a round trip.
		return step{aCheck, unlisted, l}, reason.None
	default:
		return step{aSync, unlisted, l}, reason.None
	}
}

// escapesBloom reports whether an outside token may be good though tokengate has never seen it.
func (w *Worker) escapesBloom(r *realm, bearer string) bool {
	return isInThreeParts(bearer) || slices.ContainsFunc(r.issuers, func(name string) bool { return slices.Contains(w.syncs.openIssuers, name) })
}

func parseAccessToken(text string) (token.Token, bool) {
	parsed, err := token.Parse(text)
	return parsed, err == nil && parsed.Kind.GivesAccess()
}

// mayWait holds every wait within its bounds.
func (w *Worker) mayWait(r *request, c *candidate, next step, now Instant) reason.Reason {
	switch {
	case now.Sub(r.patientFrom) > patience:
		return cmp.Or(next.lane.checks.link.failure, w.syncs.link.failure, reason.ControlUnreachable)
	case !w.hasRoom(next.class), next.await == aCheck && (!next.lane.affords(c.token, next.class, now) || !w.lanes.haveRoom(next.lane, next.class)):
		return reason.Overloaded
	}
	return reason.None
}

func (w *Worker) hasRoom(class class) bool {
	if class == known || class == listed {
		return w.parked < 2*maxParked && w.parkedBytes < maxParkedBytes+reservedBytes
	}
	return w.parked < maxParked && w.parkedBytes < maxParkedBytes
}
