package filter

import (
	"strings"
	"time"

	"github.com/tokengate/tokengate/shared/token"
	"github.com/tokengate/tokengate/shared/wire"
)

const (
	// shortLife is the scale on which a round trip matters. An entry gives up none
	// of it to jitter, and its refresh gets as much of it as can be spared.
	shortLife = time.Second
	// refreshPause is the longest wait between attempts to refresh one entry.
	refreshPause = time.Second
)

type lifetime struct {
	refreshAt Instant // from here on, a hit starts a check in the background
	lapsesAt  Instant // from here on, a request waits for a check
	expiresAt Instant // from here on, not even a grace period admits it
}

// lifetimeOf counts from the sending of the check, so a life can only end early,
// however long the answer took. Idle timeouts rest on its ending within RecheckMs.
func (w *Worker) lifetimeOf(bearer string, live *wire.Live, sent Instant) lifetime {
	remaining, recheck := milliseconds(live.RemainingMs), milliseconds(live.RecheckMs)
	life := max(w.between(recheck/5*2, recheck/5*3), min(recheck, shortLife))
	if remaining < life && w.outlasts(bearer, remaining) {
		life = remaining // an idle deadline, which a check in good time will move
	}
	lead := max(life/4, min(life/2, shortLife))
	expiresAt := expiryOf(live, sent)
	return lifetime{refreshAt: sent.Add(life - lead), lapsesAt: min(sent.Add(life), expiresAt), expiresAt: expiresAt}
}

// expiryOf leaves the margin for a slow clock that a revoke leaves. A token that is
// still in use by then is checked again.
func expiryOf(live *wire.Live, sent Instant) Instant {
	remaining := milliseconds(live.RemainingMs)
	return sent.Add(remaining - wire.Drift(remaining))
}

// outlasts reports whether a token's own expiry is clearly more than d away.
func (w *Worker) outlasts(bearer string, d time.Duration) bool {
	const slack = time.Second // the service's time was heard up to a lease ago
	parsed, err := token.Parse(bearer)
	return err == nil && milliseconds(parsed.Expiry-w.syncs.serviceTime) > d+slack
}

// refreshIfDue checks an entry in use again before it lapses, so that its
// requests never wait.
func (w *Worker) refreshIfDue(bearer string, cached entry, now Instant) {
	if now < cached.refreshAt() {
		return
	}
	l := w.laneOf(cached, bearer)
	if !l.affords(bearer, known, now) {
		return
	}
	pause := refreshPause
	if left := cached.lapsesAt().Sub(now); left > 0 {
		pause = min(pause, max(left/2, batchDelay)) // if this attempt fails, there is time for another
	}
	cached.setRefreshAt(now.Add(pause))
	w.requireCheck(l, strings.Clone(bearer), known, now)
}
