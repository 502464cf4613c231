package filter

import "github.com/tokengate/tokengate/shared/reason"

// Counter is something that a worker counts.
type Counter uint8

// The counters, besides those from Refusals and ShadowRefusals. docs/filter.md explains each.
const (
	Requests Counter = iota
	Hits
	Misses
	GraceAdmissions
	BloomRefusals
	RememberedRefusals
	Checks
	CheckCalls
	Syncs
	LeaseLapses
	Restarts
	BloomLoads
	CallFailures
	Draws
	DrawCalls
	Uncounted
	Rechecks
	StreamsEnded
	firstRefusal
	firstShadowRefusal = firstRefusal + reason.Count - 1
	counterCount       = firstShadowRefusal + reason.Count - 1
)

var counterNames = [firstRefusal]string{
	Requests:           "requests",
	Hits:               "hits",
	Misses:             "misses",
	GraceAdmissions:    "grace_admissions",
	BloomRefusals:      "bloom_refusals",
	RememberedRefusals: "remembered_refusals",
	Checks:             "checks",
	CheckCalls:         "check_calls",
	Syncs:              "syncs",
	LeaseLapses:        "lease_lapses",
	Restarts:           "restarts",
	BloomLoads:         "bloom_loads",
	CallFailures:       "call_failures",
	Draws:              "draws",
	DrawCalls:          "draw_calls",
	Uncounted:          "uncounted",
	Rechecks:           "rechecks",
	StreamsEnded:       "streams_ended",
}

// Refusals is the counter of refusals for a reason other than None.
func Refusals(r reason.Reason) Counter { return firstRefusal + Counter(r) - 1 }

// ShadowRefusals is the counter of requests that shadow mode spared a refusal.
func ShadowRefusals(r reason.Reason) Counter { return firstShadowRefusal + Counter(r) - 1 }

// String returns the metric's name.
func (c Counter) String() string {
	if c >= firstShadowRefusal {
		return "tokengate_shadow_" + reason.Reason(c-firstShadowRefusal+1).String() + "_total"
	}
	if c >= firstRefusal {
		return "tokengate_refused_" + reason.Reason(c-firstRefusal+1).String() + "_total"
	}
	return "tokengate_" + counterNames[c] + "_total"
}

// Counters is indexed by Counter. Counting in memory keeps host calls off the
// path of a request.
type Counters [counterCount]uint64

// Add counts one.
func (c *Counters) Add(counter Counter) { c[counter]++ }
