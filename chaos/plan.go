package main

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tokengate/tokengate/chaos/fault"
	"github.com/tokengate/tokengate/chaos/history"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

// The figures that the long run must reach, over all topologies.
const (
	longFaults   = 200
	longRequests = 1_000_000
	longRecovery = 2 * time.Second
	// shortRecovery allows for a busy machine.
	shortRecovery = 15 * time.Second
)

var topologies = []redisgroup.Mode{redisgroup.Single, redisgroup.Sentinel, redisgroup.Cluster}

func kindsNamed(names ...string) (kinds []fault.Kind, err error) {
	for _, name := range names {
		i := slices.IndexFunc(fault.Kinds, func(k fault.Kind) bool { return k.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("no fault is named %q", name)
		}
		kinds = append(kinds, fault.Kinds[i])
	}
	return kinds, nil
}

// kindsFor leaves what single Redis has covered out of a short run on the others.
func (s *settings) kindsFor(mode redisgroup.Mode) []fault.Kind {
	if s.kinds != nil {
		return slices.DeleteFunc(slices.Clone(s.kinds), func(k fault.Kind) bool { return !k.Fits(mode) })
	}
	return slices.DeleteFunc(slices.Clone(fault.Kinds), func(k fault.Kind) bool {
		return !k.Fits(mode) || !s.long && mode != redisgroup.Single && k.Fits(redisgroup.Single)
	})
}

// least is the load that one topology must see. The rates are a tenth or less of a quiet machine's.
func (s *settings) least(kinds []fault.Kind) history.Load {
	n, requests := len(kinds), 0
	if s.long {
		n, requests = longFaults/len(topologies)+1, longRequests/len(topologies)+1
	}
	if s.count > 0 {
		n, requests = s.count, 0
	}
	return history.Load{
		Faults: n, Uses: max(requests, 400*n), Admitted: 150 * n, Owed: 100 * n, Forged: 5 * n, Revokes: 2 * n,
		AfterIssue: 50 * n, AfterRevoke: 20 * n, AfterChange: 5 * n, AfterExpiry: n,
	}
}

// rounds yields every kind in a seeded order, again and again, until enough.
func rounds(kinds []fault.Kind, seed uint64, enough func() bool) iter.Seq[fault.Kind] {
	return func(yield func(fault.Kind) bool) {
		random := rand.New(rand.NewPCG(seed, 2))
		for {
			for _, i := range random.Perm(len(kinds)) {
				if enough() || !yield(kinds[i]) {
					return
				}
			}
		}
	}
}
