package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	// leakTolerance is the growth that passes for level, in bytes per request.
	leakTolerance = 0.5
	// rare is the largest share of requests that may get 503, and of calls that may fail.
	rare = 0.001

	// The least churn, as requests for each event.
	requestsPerToken  = 20
	requestsPerReload = 5_000_000
	requestsPerEvent  = 10_000 // of each other kind
)

// judge holds a record to the time, and the requests for each Envoy, that were asked for.
func (r soakRecord) judge(duration time.Duration, requests int) []target {
	targets := []target{{"Runs for " + duration.String(), r.elapsed.Round(time.Second).String(), r.elapsed >= duration}}
	for _, e := range r.envoys {
		targets = append(targets, e.judge(requests)...)
	}
	return append(targets, r.service.stays(), r.service.levels(),
		r.service.isRare("failed logins, refreshes and revocations", r.failedCalls, r.calls))
}

func (e envoyRecord) judge(requests int) []target {
	return []target{
		e.stays(),
		e.target("no VM crash", count(e.crashes()), e.crashes() == 0),
		e.target(count(requests)+" requests", count(e.requests()), e.requests() >= requests),
		e.target("no wrong answer", count(e.wrong), e.wrong == 0),
		e.isRare("503s", e.statuses[http.StatusServiceUnavailable], e.requests()),
		e.churns(requests),
		e.levels(),
	}
}

func (e envoyRecord) churns(requests int) target {
	var lacks []string
	need := func(what string, got, least int) {
		if got < least {
			lacks = append(lacks, fmt.Sprintf("%s %s of %s", count(got), what, count(least)))
		}
	}
	need("distinct tokens", e.tokens, requests/requestsPerToken)
	need("hits", e.counter("hits"), requests/2)
	need("bloom_loads", e.counter("bloom_loads"), 1+requests/requestsPerReload)
	need("hang-ups", e.hangUps(), requests/requestsPerEvent)
	for _, name := range []string{"refused_expired", "refused_revoked", "refused_unknown", "refused_scope", "refused_rate_limited"} {
		need(name, e.counter(name), requests/requestsPerEvent)
	}
	if len(lacks) > 0 {
		return e.target("every kind of churn", "only "+strings.Join(lacks, "; "), false)
	}
	return e.target("every kind of churn", count(e.tokens)+" tokens", true)
}

func (r processRecord) stays() target {
	if r.exited {
		return r.target("no exit", "exited", false)
	}
	return r.target("no exit", "running", true)
}

func (r processRecord) isRare(what string, n, of int) target {
	return r.target(fmt.Sprintf("at most %g%% %s", 100*rare, what), count(n)+" of "+count(of), float64(n) <= rare*float64(of))
}

func (r processRecord) levels() target {
	early, late := r.windows()
	growth, allowed := late.rss-early.rss, int(leakTolerance*float64(late.requests-early.requests))
	return r.target(fmt.Sprintf("RSS grows under %g bytes per request, or %s", leakTolerance, mebibytes(allowed)), mebibytes(growth), growth < allowed)
}

// windows returns the medians of the eighth that follows warm-up and of the last
// eighth, or zeros if the samples are too few. A median ignores the collector's peaks.
func (r processRecord) windows() (early, late memorySample) {
	eighth := len(r.memory) / 8
	if eighth == 0 {
		return early, late
	}
	middle := func(window []memorySample) memorySample {
		byRSS := slices.SortedFunc(slices.Values(window), func(a, b memorySample) int { return a.rss - b.rss })
		return memorySample{window[eighth/2].requests, byRSS[eighth/2].rss}
	}
	return middle(r.memory[2*eighth : 3*eighth]), middle(r.memory[len(r.memory)-eighth:])
}

func (r processRecord) target(goal, measured string, met bool) target {
	return target{r.name + ": " + goal, measured, met}
}

func missed(targets []target) error {
	var errs []error
	for _, t := range targets {
		if !t.met {
			errs = append(errs, fmt.Errorf("missed %q: %s", t.goal, t.measured))
		}
	}
	return errors.Join(errs...)
}
