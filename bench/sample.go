package main

import (
	"slices"
	"time"

	"github.com/tokengate/tokengate/bench/wrk"
)

// A sample is one set-up's turn in one round.
type sample struct {
	wrk.Result
	usage
	span time.Duration // that the counters cover; set only for perSecond
}

func (s sample) p50() time.Duration { return s.P50 }
func (s sample) p99() time.Duration { return s.P99 }

func (s sample) envoyCPUEach() time.Duration   { return s.envoyCPU / time.Duration(s.Requests) }
func (s sample) backendCPUEach() time.Duration { return s.backendCPU / time.Duration(s.Requests) }

// perRequest returns how far a counter rose for each request.
func (s sample) perRequest(counter string) float64 {
	return float64(s.counters[counter]) / float64(s.Requests)
}

// perSecond is for counters that rise whether or not the load is running.
func (s sample) perSecond(counter string) float64 {
	return float64(s.counters[counter]) / s.span.Seconds()
}

func medianOf[T ~int64 | ~float64](samples []sample, figure func(sample) T) T {
	values := make([]T, len(samples))
	for i, s := range samples {
		values[i] = figure(s)
	}
	return median(values)
}

func median[T ~int | ~int64 | ~float64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
