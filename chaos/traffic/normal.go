package traffic

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tokengate/tokengate/chaos/history"
	"github.com/tokengate/tokengate/controlplane/admin"
)

const (
	// calm is how long no call may fail. It spans a lease, so no cache can hide a fault.
	calm       = 350 * time.Millisecond
	probeEvery = 100 * time.Millisecond
	patience   = 40 * time.Second
)

var errNotNormal = errors.New("service is not back to normal")

// AwaitNormal returns the moment by which a login, its use on every worker and its revoke
// had succeeded through each replica, and after which every call that began succeeded.
func (t *Traffic) AwaitNormal() (time.Duration, error) {
	deadline := t.Now() + patience
	patient := func() bool { return t.ctx.Err() == nil && t.Now() < deadline }
	calmFrom := t.Now()
	var probes errgroup.Group
	for i := range t.replicas {
		probes.Go(func() error { return t.probeUntilServed(&t.replicas[i], patient) })
	}
	if err := probes.Wait(); err != nil {
		return 0, err
	}
	for served := t.Now(); patient(); {
		time.Sleep(calmFrom + calm - t.Now())
		lastFailure := t.drain()
		if lastFailure <= calmFrom {
			return max(served, calmFrom), nil
		}
		calmFrom = lastFailure
	}
	return 0, errNotNormal
}

// probeUntilServed lets its probes overlap, as one that came too early may hang for seconds.
func (t *Traffic) probeUntilServed(via *Replica, patient func() bool) error {
	served := make(chan struct{})
	succeed := sync.OnceFunc(func() { close(served) })
	for patient() {
		t.callers.Go(func() {
			if t.probe(via) {
				succeed()
			}
		})
		select {
		case <-served:
			return nil
		case <-time.After(probeEvery):
		}
	}
	return errNotNormal
}

func (t *Traffic) probe(via *Replica) bool {
	l := t.issue(via, admin.IssueRequest{Subject: t.name("probe")}, longLife)
	return l != nil && t.hammer(l.token) &&
		t.revoke(via, history.Target{Session: l.Session.Session}, admin.RevokeRequest{Token: l.text})
}

// FailedSince reports whether any call that began after a moment has failed.
func (t *Traffic) FailedSince(moment time.Duration) bool { return t.drain() > moment }

// RetryFailures returns how many requests have failed since it was last called. It makes the
// latest of them again, each on the same worker, where service must be normal by now.
func (t *Traffic) RetryFailures() int {
	const most, tries = 200, 3
	failed := t.takeFailedUses()
	var retries errgroup.Group
	retries.SetLimit(16)
	for _, a := range failed[max(0, len(failed)-most):] {
		retries.Go(func() error {
			for try := 1; try <= tries; try++ {
				use := t.recordUse(a, func() history.Use {
					use := a.worker.present(t.ctx, a.token.text)
					use.Healed = try == tries && t.ctx.Err() == nil
					return use
				})
				if !use.Failed() {
					break
				}
				time.Sleep(calm)
			}
			return nil
		})
	}
	_ = retries.Wait() // the history has the outcomes
	return len(failed)
}
