package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/tokengate/tokengate/chaos/fault"
	"github.com/tokengate/tokengate/internal/stack/redisgroup"
)

// cost is what one fault did.
type cost struct {
	mode redisgroup.Mode
	kind fault.Kind
	fault.Result
}

func (c cost) String() string {
	text := fmt.Sprintf("%-9s %-21s normal after %s, %d failed requests", c.mode, c.kind.Name, seconds(c.Recovery), c.Failed)
	if c.Own > 0 {
		text += fmt.Sprintf(" (Redis or Envoy first took %s)", seconds(c.Own))
	}
	return text
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

// judge names the faults that cost too much.
func judge(costs []cost, slowest time.Duration) (err error) {
	for _, c := range costs {
		if c.Recovery >= slowest {
			err = errors.Join(err, fmt.Errorf("recovery must take under %s: %s", slowest, c))
		}
		if c.kind.Seamless && c.Failed > 0 {
			err = errors.Join(err, fmt.Errorf("no request may fail: %s", c))
		}
	}
	return err
}

// tabulate gives each kind a row, or one for each topology where Redis fails over.
func tabulate(out io.Writer, costs []cost) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "fault\tcount\trecovery: median\tworst\tRedis's failover or Envoy's start: median\tworst\tfailed requests")
	for _, kind := range fault.Kinds {
		rows := map[string][]cost{}
		for _, c := range costs {
			if name := kind.Name; c.kind.Name == name {
				if !kind.Fits(redisgroup.Single) && c.Own > 0 {
					name += ", " + string(c.mode)
				}
				rows[name] = append(rows[name], c)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(rows)) {
			fmt.Fprintf(table, "%s\t%s\n", name, summarize(rows[name]))
		}
	}
	return table.Flush()
}

func summarize(costs []cost) string {
	var recoveries, owns []time.Duration
	failed := 0
	for _, c := range costs {
		recoveries, owns, failed = append(recoveries, c.Recovery), append(owns, c.Own), failed+c.Failed
	}
	return fmt.Sprintf("%d\t%s\t%s\t%d", len(costs), medianAndWorst(recoveries), medianAndWorst(owns), failed)
}

func medianAndWorst(times []time.Duration) string {
	slices.Sort(times)
	n := len(times)
	if times[n-1] == 0 {
		return "\t"
	}
	return seconds((times[(n-1)/2]+times[n/2])/2) + "\t" + seconds(times[n-1])
}
