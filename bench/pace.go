package main

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// during runs job, and meanwhile starts call at a steady rate.
func during(perSecond int, call func(i int) error, job func() error) error {
	var group errgroup.Group
	over, end := context.WithCancel(context.Background())
	group.Go(func() error {
		defer end()
		return job()
	})
	for began, calls := time.Now(), 0; over.Err() == nil; time.Sleep(5 * time.Millisecond) {
		for ; calls < int(time.Since(began).Seconds()*float64(perSecond)); calls++ {
			i := calls
			group.Go(func() error { return call(i) })
		}
	}
	return group.Wait()
}

// latencies are in any order.
type latencies []time.Duration

// timeEach makes n calls, one at a time.
func timeEach(n int, call func(i int) error) (all latencies, err error) {
	for i := 0; i < n && err == nil; i++ {
		began := time.Now()
		err = call(i)
		all = append(all, time.Since(began))
	}
	return all, err
}

func (l latencies) p99() time.Duration { return slices.Sorted(slices.Values(l))[len(l)*99/100] }

// row gives the median and the slowest.
func (l latencies) row(name string) []string {
	return []string{name, millis(median(l)), millis(slices.Max(l))}
}

func (l latencies) String() string { return millis(median(l)) + ", " + millis(l.p99()) }
