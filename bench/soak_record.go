package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tokengate/tokengate/internal/stack"
)

// A soakRecord is all that a soak is judged by.
type soakRecord struct {
	elapsed            time.Duration
	envoys             []envoyRecord
	service            processRecord
	calls, failedCalls int // logins, refreshes and revocations
}

type processRecord struct {
	name          string
	exited        bool
	cpu, startCPU time.Duration  // at the last round, and at the first
	memory        []memorySample // one for each round
}

type memorySample struct{ requests, rss int }

type envoyRecord struct {
	processRecord
	tally
	stats map[string]uint64
	log   string
}

// observe brings the record up to date. It fails if there is no point in going on.
func (s *soak) observe(ctx context.Context, elapsed time.Duration) error {
	r := &s.record
	r.elapsed, r.calls, r.failedCalls = elapsed, int(s.churn.calls.Load()), int(s.churn.failures.Load())
	var errs []error
	var total int
	for i, d := range s.drivers {
		e := &r.envoys[i]
		e.tally, e.log = d.tally, d.Output()
		total += e.requests()
		stats, err := d.Stats(ctx)
		if err == nil {
			e.stats = stats
		}
		errs = append(errs, err, e.observe(d.Process, e.requests()))
		if e.crashes() > 0 {
			errs = append(errs, fmt.Errorf("%s: the VM crashed:\n%s", e.name, e.log))
		}
	}
	return errors.Join(append(errs, r.service.observe(s.service.service.Process, total))...)
}

func (r *processRecord) observe(p *stack.Process, requests int) error {
	select {
	case <-p.Done():
		r.exited = true
		output := p.Output()
		return errors.Join(fmt.Errorf("%s exited; its last output:\n%s", r.name, output[max(0, len(output)-4096):]), p.Err())
	default:
	}
	status, err := processStatus(p.Pid())
	if err != nil {
		return err
	}
	// The kernel drops and rereads pages of files as it likes, which could hide a leak.
	r.memory = append(r.memory, memorySample{requests, int(status.RssAnon)})
	r.cpu, err = cpuTime(p.Pid())
	r.startCPU = cmp.Or(r.startCPU, r.cpu)
	return err
}

var trapLine = regexp.MustCompile(`Function: \S+ failed`)

// crashes goes by the log too, since Envoy reloads a VM only when the next request comes.
func (e envoyRecord) crashes() int {
	var reloads int
	for name, n := range e.stats {
		if strings.HasPrefix(name, "wasm.") && strings.Contains(name, ".vm_reload") {
			reloads = max(reloads, int(n))
		}
	}
	return max(reloads, len(trapLine.FindAllString(e.log, -1)))
}

func (e envoyRecord) counter(name string) int { return int(e.stats[filterCounter(name)]) }

// hangUps counts clients that left with a request open. Only the filter can have been holding it.
func (e envoyRecord) hangUps() int {
	return int(e.stats["http.gateway.downstream_cx_destroy_remote_active_rq"])
}

func (r soakRecord) progress() string {
	parts := []string{r.elapsed.Round(time.Second).String()}
	for _, e := range r.envoys {
		parts = append(parts, fmt.Sprintf("%s: %s requests, %s tokens, %d wrong, %d 503s, %d Bloom loads, %s",
			e.name, count(e.requests()), count(e.tokens), e.wrong, e.statuses[503], e.counter("bloom_loads"), e.lastRSS()))
	}
	return strings.Join(append(parts, "service: "+r.service.lastRSS()), " | ")
}

func (r processRecord) lastRSS() string { return mebibytes(r.memory[len(r.memory)-1].rss) }

func (r soakRecord) section() section {
	rows := table{{"Process", "Requests", "Distinct tokens", "Statuses", "Misses", "Hang-ups", "Bloom loads", "Crashes", "RSS after warm-up", "RSS at the end", "Cores"}}
	costs := func(p processRecord) []string {
		early, late := p.windows()
		return []string{mebibytes(early.rss), mebibytes(late.rss), fmt.Sprintf("%.2f", (p.cpu-p.startCPU).Seconds()/r.elapsed.Seconds())}
	}
	for _, e := range r.envoys {
		var statuses []string
		for status, n := range e.statuses {
			if n > 0 {
				statuses = append(statuses, fmt.Sprintf("%d: %s", status, count(n)))
			}
		}
		rows = append(rows, append([]string{
			e.name, count(e.requests()), count(e.tokens), strings.Join(statuses, "; "),
			count(e.counter("misses")), count(e.hangUps()), count(e.counter("bloom_loads")), count(e.crashes()),
		}, costs(e.processRecord)...))
	}
	return section{
		title: "A soak of " + r.elapsed.Round(time.Second).String(),
		table: append(rows, append([]string{r.service.name, "", "", "", "", "", "", ""}, costs(r.service)...)),
		note:  "Warm-up is the first quarter of the requests. Each RSS is a median over an eighth of them, and leaves out mapped files.",
	}
}
