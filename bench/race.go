package main

import (
	"fmt"
	"log"
	"slices"
	"time"
)

// A turn measures one set-up once.
type turn func() (sample, error)

// standings holds each set-up's samples, one for each round.
type standings struct {
	names   []string
	samples map[string][]sample
}

// race prepares every set-up, then gives each one turn in every round. Who goes
// first rotates, so a machine that is warming up or slowing down favours nobody.
func (l *lab) race(setups []*setup, prepare func(*setup) (turn, error)) (standings, error) {
	result := standings{samples: map[string][]sample{}}
	turns := map[string]turn{}
	for _, s := range setups {
		var err error
		if turns[s.name], err = prepare(s); err != nil {
			return standings{}, fmt.Errorf("%s: %w", s.name, err)
		}
		result.names = append(result.names, s.name)
	}
	for round := range l.rounds {
		for i := range setups {
			name := setups[(round+i)%len(setups)].name
			s, err := turns[name]()
			if err != nil {
				return standings{}, fmt.Errorf("%s, round %d: %w", name, round+1, err)
			}
			log.Printf("round %d of %d: %s: %s requests/s", round+1, l.rounds, name, count(s.Rate()))
			result.samples[name] = append(result.samples[name], s)
		}
	}
	return result, nil
}

// ratio returns a set-up's median rate over a rival's.
func (s standings) ratio(name, rival string) float64 {
	return medianOf(s.samples[name], sample.Rate) / medianOf(s.samples[rival], sample.Rate)
}

// ratioRange returns the lowest and highest ratio to a rival within a single
// round, which shows how far to trust the median.
func (s standings) ratioRange(name, rival string) (low, high float64) {
	var ratios []float64
	for round, own := range s.samples[name] {
		ratios = append(ratios, own.Rate()/s.samples[rival][round].Rate())
	}
	return slices.Min(ratios), slices.Max(ratios)
}

// speedTarget judges a set-up's ratio to a rival.
func (s standings) speedTarget(name, rival, what string, least float64) target {
	ratio := s.ratio(name, rival)
	return target{
		goal:     fmt.Sprintf("%s: at least %.1fx the requests/s of %s", what, least, rival),
		measured: fmt.Sprintf("%.2fx", ratio),
		met:      ratio >= least,
	}
}

// lossTarget judges what share of another set-up's rate a set-up gives up.
func (s standings) lossTarget(name, other, what string, most float64) target {
	ratio := s.ratio(name, other)
	return target{
		goal:     fmt.Sprintf("%s: at most %.0f%% fewer requests/s than %s", what, 100*most, other),
		measured: fmt.Sprintf("%+.1f%%", 100*(ratio-1)),
		met:      ratio >= 1-most,
	}
}

func (s standings) table() table { return s.tableAgainst(peerName) }

func (s standings) tableAgainst(rival string) table {
	t := table{{"Set-up", "Requests/s", "Ratio", "Ratio by round", "p50", "p99", "Envoy CPU per request", "Service + Redis CPU per request"}}
	for _, name := range s.names {
		samples := s.samples[name]
		low, high := s.ratioRange(name, rival)
		cpu := func(figure func(sample) time.Duration) string {
			if each := medianOf(samples, figure); each > 0 {
				return micros(each)
			}
			return "-"
		}
		t = append(t, []string{
			name,
			count(medianOf(samples, sample.Rate)),
			fmt.Sprintf("%.2f", s.ratio(name, rival)),
			fmt.Sprintf("%.2f-%.2f", low, high),
			millis(medianOf(samples, sample.p50)),
			millis(medianOf(samples, sample.p99)),
			cpu(sample.envoyCPUEach),
			cpu(sample.backendCPUEach),
		})
	}
	return t
}
