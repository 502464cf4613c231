package terminal

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// maxPadding keeps one long cell from pushing every other row's off the screen.
const maxPadding = 48

// Table lines up rows under a heading. It leaves out the columns that have nothing to show.
func Table(heading []string, rows [][]string) string {
	lines := make([][]string, 1+len(rows))
	for column, title := range heading {
		if slices.ContainsFunc(rows, func(row []string) bool { return row[column] != "" }) {
			lines[0] = append(lines[0], title)
			for i, row := range rows {
				lines[i+1] = append(lines[i+1], cmp.Or(row[column], "-"))
			}
		}
	}
	return align(lines)
}

// Fields lines up names and values, given in turn. It leaves out those with no value.
func Fields(pairs ...string) string {
	return align(slices.DeleteFunc(slices.Collect(slices.Chunk(pairs, 2)), func(pair []string) bool { return pair[1] == "" }))
}

func align(rows [][]string) string {
	widths := map[int]int{}
	for _, row := range rows {
		for column, cell := range row {
			if w := widthOf(Escape(cell)); w <= maxPadding {
				widths[column] = max(widths[column], w)
			}
		}
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		for column, cell := range row {
			cell = Escape(cell)
			if lines[i] += cell; column < len(row)-1 {
				lines[i] += strings.Repeat(" ", max(widths[column]-widthOf(cell), 0)+2)
			}
		}
	}
	return strings.Join(lines, "\n")
}

// widthOf counts a terminal's cells. Package tabwriter counts characters.
func widthOf(text string) (cells int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			cells += 2
		default:
			cells++
		}
	}
	return cells
}
