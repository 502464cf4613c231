package traffic

import (
	"slices"
	"sync"
	"time"

	"github.com/tokengate/tokengate/chaos/history"
)

// recorder keeps the history, and the one clock.
type recorder struct {
	zero time.Time

	mu          sync.Mutex
	history     history.History
	underWay    *sync.WaitGroup
	lastFailure time.Duration // the latest start of a call that failed
	failedUses  []attempt
}

type attempt struct {
	token  *token
	worker *worker
}

// Now reads the clock of the history.
func (r *recorder) Now() time.Duration { return time.Since(r.zero) }

// History returns the calls so far. Writes that are under way are unknown.
func (r *recorder) History() history.History {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.history
	h.Writes = slices.Clone(h.Writes)
	return h
}

// NoteRollback must come before Redis restarts.
func (r *recorder) NoteRollback(rollback history.Rollback) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Rollbacks = append(r.history.Rollbacks, rollback)
}

func (r *recorder) begin() (start time.Duration, done func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.underWay.Add(1)
	return r.Now(), r.underWay.Done
}

// drain waits for the calls that are under way, and returns the start of the last that failed.
func (r *recorder) drain() time.Duration {
	r.mu.Lock()
	underWay := r.underWay
	r.underWay = new(sync.WaitGroup)
	r.mu.Unlock()
	underWay.Wait()

	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lastFailure
}

func (r *recorder) recordUse(a attempt, send func() history.Use) history.Use {
	start, done := r.begin()
	defer done()
	use := send()
	use.Span, use.Token, use.Worker = history.Span{Start: start, End: r.Now()}, &a.token.Token, a.worker.name

	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Uses = append(r.history.Uses, use)
	if use.Failed() {
		r.lastFailure, r.failedUses = max(r.lastFailure, start), append(r.failedUses, a)
	}
	return use
}

// recordWrite enters a write before it is sent, as a use may see it before it returns.
// It is for send to set the outcome.
func (r *recorder) recordWrite(w history.Write, send func(*history.Write)) history.Write {
	start, done := r.begin()
	defer done()
	w.Start = start
	r.mu.Lock()
	place := len(r.history.Writes)
	r.history.Writes = append(r.history.Writes, w)
	r.mu.Unlock()

	send(&w)

	r.mu.Lock()
	defer r.mu.Unlock()
	w.End = r.Now()
	r.history.Writes[place] = w
	if w.Outcome == history.Unknown {
		r.lastFailure = max(r.lastFailure, start)
	}
	return w
}

func (r *recorder) takeFailedUses() []attempt {
	r.mu.Lock()
	defer r.mu.Unlock()
	failed := r.failedUses
	r.failedUses = nil
	return failed
}
