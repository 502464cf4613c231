package main

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// usage is what a gateway and its backend have done.
type usage struct {
	envoyCPU   time.Duration
	backendCPU time.Duration
	counters   map[string]uint64
}

func (g *gateway) usage(ctx context.Context) (u usage, err error) {
	time.Sleep(50 * time.Millisecond) // the filter publishes its counters every 10 ms
	if u.envoyCPU, err = cpuTime(g.Pid()); err != nil {
		return usage{}, err
	}
	if u.backendCPU, err = cpuTime(g.backend...); err != nil {
		return usage{}, err
	}
	u.counters, err = g.Stats(ctx)
	return u, err
}

// since returns the growth from an earlier reading. It has only the counters
// that rose.
func (u usage) since(before usage) usage {
	growth := usage{u.envoyCPU - before.envoyCPU, u.backendCPU - before.backendCPU, map[string]uint64{}}
	for name, value := range u.counters {
		if value > before.counters[name] {
			growth.counters[name] = value - before.counters[name]
		}
	}
	return growth
}

var outcomeCounter = regexp.MustCompile(`^wasm|^http\.gateway\.(downstream_rq_\dxx|ext_authz|jwt_authn)|^cluster\.upstream\.ratelimit`)

// outcomes lists the counters that say how requests were answered.
func (u usage) outcomes() string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(u.counters)) {
		if outcomeCounter.MatchString(name) {
			lines = append(lines, fmt.Sprintf("  %s: %d", name, u.counters[name]))
		}
	}
	return strings.Join(lines, "\n")
}
