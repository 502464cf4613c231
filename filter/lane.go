package filter

import (
	"slices"
	"strings"
	"time"

	"github.com/tokengate/tokengate/shared/words"
)

const (
	// These keep slow providers' requests from taking every place.
	maxLaneWaiters    = maxParked / 4
	maxOutsideWaiters = maxParked / 4 * 3

	maxSigners = 8
	signerLife = time.Minute // once unused for so long, one gives way to a new one
)

// lane carries the checks of some of a realm's tokens. Each has its own calls and
// budgets, so trouble in one delays no other.
type lane struct {
	realm *realm

	checks  batcher[*check]
	byToken map[string]*check // queued, in flight or pending
	pending []*check          // at a provider
	pollAt  Instant           // the soonest among them
	waiters int               // counted for outside tokens only
	budgets [classCount]budget

	rechecks batcher[*admission]
	active   bool
}

// lanes is a worker's lanes, each made at its first use.
type lanes struct {
	byRealm        []realmLanes
	active         []*lane // those that may have a call to make
	outsideWaiters int
}

type realmLanes struct {
	usual, jwts *lane
	// signers has a lane for each JOSE header that a live token has had. The header
	// names the key, and so tells providers apart without any parsing.
	signers []signer
}

type signer struct {
	header string
	lane   *lane
	liveAt Instant
}

func newLane(r *realm) *lane { return &lane{realm: r, byToken: map[string]*check{}} }

// isInThreeParts reports whether a token has the shape of a JWT.
func isInThreeParts(bearer string) bool { return words.Count(bearer, '.') == 2 }

func (s *lanes) of(r *realm, bearer string) *lane {
	own := &s.byRealm[r.id]
	place := &own.usual
	if r.isOutside() && isInThreeParts(bearer) {
		if known := own.signerOf(bearer); known != nil {
			return known.lane
		}
		place = &own.jwts
	}
	if *place == nil {
		*place = newLane(r)
	}
	return *place
}

func (r *realmLanes) signerOf(jwt string) *signer {
	for i := range r.signers {
		if strings.HasPrefix(jwt, r.signers[i].header) {
			return &r.signers[i]
		}
	}
	return nil
}

// learn takes a token that was found live.
func (s *lanes) learn(r *realm, bearer string, now Instant) {
	if !r.isOutside() || !isInThreeParts(bearer) {
		return
	}
	own := &s.byRealm[r.id]
	if known := own.signerOf(bearer); known != nil {
		known.liveAt = now
		return
	}
	if len(own.signers) == maxSigners {
		own.signers = slices.DeleteFunc(own.signers, func(old signer) bool { return now.Sub(old.liveAt) > signerLife })
	}
	if len(own.signers) < maxSigners {
		own.signers = append(own.signers, signer{strings.Clone(bearer[:strings.IndexByte(bearer, '.')+1]), newLane(r), now})
	}
}

func (s *lanes) haveRoom(l *lane, class class) bool {
	return l.waiters < maxLaneWaiters && (s.outsideWaiters < maxOutsideWaiters || class == known || !l.realm.isOutside())
}

func (s *lanes) countWaiters(l *lane, change int) {
	if l.realm.isOutside() {
		l.waiters, s.outsideWaiters = l.waiters+change, s.outsideWaiters+change
	}
}

func (s *lanes) activate(l *lane) {
	if !l.active {
		l.active, s.active = true, append(s.active, l)
	}
}

// due returns a lane that has a call to make, or nil.
func (s *lanes) due(now Instant) *lane {
	for i, l := range slices.Backward(s.active) {
		if len(l.pending) > 0 && now >= l.pollAt {
			l.poll(now)
		}
		if l.checks.due(now) || l.rechecks.due(now) {
			return l
		}
		if len(l.byToken) == 0 && len(l.rechecks.queue) == 0 {
			l.active, s.active = false, slices.Delete(s.active, i, i+1)
		}
	}
	return nil
}

// affords reports whether a token may have a check. Joining one is free.
func (l *lane) affords(bearer string, class class, now Instant) bool {
	return l.budgets[class].allows(class, now) || l.byToken[bearer] != nil
}

func (s *lanes) finish(l *lane, c *check, now Instant) {
	delete(l.byToken, c.token)
	l.budgets[c.class].pending--
	s.countWaiters(l, -len(c.waiters))
	if c.pending != nil {
		for _, waiter := range c.waiters {
			waiter.request.patientFrom = now
		}
	}
}
