package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tokengate/tokengate/chaos/fault"
	"github.com/tokengate/tokengate/chaos/fleet"
	"github.com/tokengate/tokengate/chaos/history"
	"github.com/tokengate/tokengate/chaos/traffic"
	"github.com/tokengate/tokengate/controlplane/admin"
)

const (
	// revokeAllEvery is in faults. More often, and few old tokens would be live.
	revokeAllEvery = 12
	sessionsKept   = 5
)

// run is one fleet under traffic and faults. It stops at the first violation.
type run struct {
	fleet.Options
	seed    uint64
	rate    int
	faults  iter.Seq[fault.Kind]
	verbose bool

	traffic    *traffic.Traffic
	timeline   []string
	violations []history.Violation
	load       history.Load
	costs      []cost
}

// do leaves its logs and timeline in Dir.
func (r *run) do(ctx context.Context) (err error) {
	r.Upstream = traffic.Upstream
	f, err := fleet.Start(ctx, r.Options)
	defer func() { err = errors.Join(err, f.Stop()) }()
	if err != nil {
		return err
	}
	r.traffic = traffic.Start(ctx, r.trafficTo(f))
	r.note("started at " + time.Now().UTC().Format(time.RFC3339Nano))
	err = r.injectAll(ctx, f)
	r.traffic.Stop()
	r.check()
	return errors.Join(err, r.keepEvidence())
}

func (r *run) trafficTo(f *fleet.Fleet) traffic.Options {
	options := traffic.Options{Seed: r.seed, Rate: r.rate}
	for _, p := range f.Proxies {
		options.Proxies = append(options.Proxies, traffic.Proxy{Name: p.Name, URL: "http://" + p.Addr, Workers: fleet.Workers, Dial: p.Dial})
	}
	for _, s := range f.Services {
		client := admin.NewClient("http://"+s.Options.AdminListen, f.Keys.Admin)
		options.Replicas = append(options.Replicas, traffic.Replica{URL: "http://" + s.Options.Listen, Admin: client})
	}
	return options
}

func (r *run) injectAll(ctx context.Context, f *fleet.Fleet) error {
	if _, err := r.traffic.AwaitNormal(); err != nil {
		return err
	}
	r.traffic.RetryFailures()
	scene := &fault.Scene{Fleet: f, Traffic: r.traffic, Random: rand.New(rand.NewPCG(r.seed, 1)), Note: r.note}
	for kind := range r.faults {
		if r.load.Faults%revokeAllEvery == 0 {
			r.traffic.RevokeAll()
		}
		result, err := scene.Inject(ctx, kind)
		for _, p := range f.Proxies {
			if err == nil {
				err = p.CheckSpread(ctx)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", kind.Name, err)
		}
		r.load.Faults++
		r.costs = append(r.costs, cost{r.Mode, kind, result})
		fmt.Println(r.costs[len(r.costs)-1])
		if r.check(); len(r.violations) > 0 {
			break
		}
	}
	return nil
}

// check takes the uses that are new.
func (r *run) check() {
	if len(r.violations) > 0 {
		return
	}
	h := r.traffic.History()
	h.Uses = h.Uses[r.load.Uses:]
	violations, load := history.Check(h)
	r.violations = violations
	r.load.Add(load)
	r.load.Revokes = h.Revokes()
}

func (r *run) note(event string) {
	now := r.traffic.Now()
	line := fmt.Sprint(history.Span{Start: now, End: now}, " # ", event)
	r.timeline = append(r.timeline, line)
	if r.verbose {
		fmt.Println(line)
	}
}

// keepEvidence writes the timeline with the calls that failed, and the history of the
// first offending sessions.
func (r *run) keepEvidence() error {
	h := r.traffic.History()
	files := map[string][]string{"timeline.txt": r.timeline, "failures.txt": append(h.Failures(), r.timeline...)}
	kept := map[*history.Session]bool{}
	for _, v := range r.violations {
		files["violations.txt"] = append(files["violations.txt"], fmt.Sprint(v.Call, " # ", v.Rule))
		if v.Session != nil && !kept[v.Session] && len(kept) < sessionsKept {
			kept[v.Session] = true
			files["session-"+v.Session.Session+".txt"] = append(h.About(v.Session), r.timeline...)
		}
	}
	var err error
	for name, lines := range files {
		// Each line begins with its start, at a fixed width.
		slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(a[:history.TimeWidth], b[:history.TimeWidth]) })
		text := strings.Join(lines, "\n") + "\n"
		err = errors.Join(err, os.WriteFile(filepath.Join(r.Dir, name), []byte(text), 0o600))
	}
	return err
}
