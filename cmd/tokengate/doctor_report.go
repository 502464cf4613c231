package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokengate/tokengate/controlplane/admin"
	"github.com/tokengate/tokengate/controlplane/doctor"
	"github.com/tokengate/tokengate/internal/terminal"
)

func describeCheckup(heading string, checks []doctor.Check) string {
	var rows [][]string
	var details []string
	totals := map[string]int{}
	for _, c := range checks {
		rows = append(rows, []string{c.Name, worstOf(c), c.Summary})
		for _, f := range c.Findings {
			totals[f.Severity]++
			details = append(details, terminal.Escape(fmt.Sprintf("%s: %s (%s)", f.Severity, c.Name, f.Code))+
				"\n  "+terminal.Escape(f.Problem)+"\n  Fix: "+terminal.Escape(f.Fix))
		}
	}
	return strings.Join(slices.Concat(
		[]string{terminal.Escape(heading), terminal.Table([]string{"CHECK", "RESULT", "SEEN"}, rows)},
		details,
		[]string{count(totals[doctor.Error], "error") + ", " + count(totals[doctor.Warning], "warning") + "."},
	), "\n\n")
}

func worstOf(c doctor.Check) string {
	switch {
	case slices.ContainsFunc(c.Findings, func(f doctor.Finding) bool { return f.Severity == doctor.Error }):
		return doctor.Error
	case len(c.Findings) > 0:
		return doctor.Warning
	}
	return "ok"
}

func (f *doctorFlags) conclude(heading string, checkup admin.Checkup) error {
	if err := f.print(checkup, describeCheckup(heading, checkup.Checks)); err != nil {
		return err
	}
	if slices.ContainsFunc(checkup.Checks, func(c doctor.Check) bool { return worstOf(c) == doctor.Error || f.strict && len(c.Findings) > 0 }) {
		return errNegative
	}
	return nil
}
