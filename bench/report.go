package main

import (
	"fmt"
	"math"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A section is one part of the report. It prints as Markdown.
type section struct {
	title   string
	table   table
	note    string
	targets []target // printed together, at the end
	next    *section // a further table of the same scenario
}

// A table's first row is its heading.
type table [][]string

// A target is a figure that tokengate aims for.
type target struct {
	goal     string
	measured string
	met      bool
}

func (s section) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "## %s\n\n", s.title)
	for i, row := range s.table {
		fmt.Fprintf(&out, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(&out, "%s|\n", strings.Repeat("|---", len(row)))
		}
	}
	if s.note != "" {
		fmt.Fprintf(&out, "\n%s\n", s.note)
	}
	if s.next != nil {
		fmt.Fprintf(&out, "\n%s", s.next)
	}
	return out.String()
}

func verdicts(targets []target) section {
	rows := table{{"Target", "Measured", "Result"}}
	for _, t := range targets {
		result := "**missed**"
		if t.met {
			result = "met"
		}
		rows = append(rows, []string{t.goal, t.measured, result})
	}
	return section{title: "Targets", table: rows}
}

// count rounds n and groups its digits.
func count[T int | float64](n T) string {
	return message.NewPrinter(language.English).Sprint(int(math.Round(float64(n))))
}

func millis(d time.Duration) string  { return fmt.Sprintf("%.2f ms", d.Seconds()*1e3) }
func micros(d time.Duration) string  { return fmt.Sprintf("%.2f µs", d.Seconds()*1e6) }
func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }
func mebibytes(n int) string {
	return message.NewPrinter(language.English).Sprintf("%.1f MiB", float64(n)/(1<<20))
}
