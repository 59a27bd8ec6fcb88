package approval

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"

	"drawbridge/backend/fault/printable"
)

// maxCellWidth is how much of one value is shown.
const maxCellWidth = 300

// unchanged stands for a value that an update leaves as it is.
const unchanged = "·"

func (s *Sample) rows() int { return max(len(s.Before), len(s.After)) }

// describe draws a table, or, where that is too wide, one row after another.
func (s *Sample) describe(p *page) {
	if lines, width := align(s.table()); width+uniseg.StringWidth(gutter) <= p.width {
		for _, line := range lines {
			p.quote(line)
		}
		return
	}
	nameWidth := 0
	for _, name := range s.Columns {
		nameWidth = min(max(nameWidth, uniseg.StringWidth(printable.Line(name))), p.width/4)
	}
	indent := gutter + pad("", nameWidth+4)
	for row := range s.rows() {
		p.quote(fmt.Sprintf("row %d", row+1))
		for column, name := range s.Columns {
			label := gutter + "  " + pad(clip(printable.Line(name), nameWidth), nameWidth+2)
			before, after := showCell(s.Before, row, column), showCell(s.After, row, column)
			switch {
			case s.changes(row, column):
				p.wrap(label+"before: ", indent+"        ", before)
				p.wrap(indent+"after:  ", indent+"        ", after)
			case row < len(s.Before):
				p.wrap(label, indent, before)
			default:
				p.wrap(label, indent, after)
			}
		}
	}
}

// table has a line of names, and a line for each image of each row. An update's second image shows only what changes.
func (s *Sample) table() [][]string {
	line := func(label string, cell func(column int) string) []string {
		var cells []string
		if len(s.Before) > 0 && len(s.After) > 0 {
			cells = append(cells, label)
		}
		for column := range s.Columns {
			cells = append(cells, cell(column))
		}
		return cells
	}
	table := [][]string{line("", func(column int) string { return printable.Line(s.Columns[column]) })}
	for row := range s.rows() {
		if row < len(s.Before) {
			table = append(table, line("before", func(column int) string { return showCell(s.Before, row, column) }))
		}
		if row < len(s.After) {
			table = append(table, line(" after", func(column int) string {
				if row < len(s.Before) && !s.changes(row, column) {
					return unchanged
				}
				return showCell(s.After, row, column)
			}))
		}
	}
	return table
}

func (s *Sample) changes(row, column int) bool {
	if row >= min(len(s.Before), len(s.After)) {
		return false
	}
	before, after := cellAt(s.Before, row, column), cellAt(s.After, row, column)
	if before == nil || after == nil {
		return before != after
	}
	return *before != *after
}

func cellAt(rows [][]*string, row, column int) *string {
	if row >= len(rows) || column >= len(rows[row]) {
		return nil
	}
	return rows[row][column]
}

// showCell quotes the values that would otherwise look like NULL, or like nothing.
func showCell(rows [][]*string, row, column int) string {
	cell := cellAt(rows, row, column)
	switch {
	case cell == nil:
		return "NULL"
	case *cell == "" || *cell == "NULL" || *cell == unchanged || *cell != strings.TrimSpace(*cell):
		return clip(strconv.QuoteToGraphic(*cell), maxCellWidth)
	}
	return clip(printable.Line(*cell), maxCellWidth)
}

func clip(text string, width int) string {
	if len(fit(text, width)) == len(text) {
		return text
	}
	return fit(text, width-1) + "…"
}

// align pads a table's cells into lines, with a rule under the first.
func align(table [][]string) (lines []string, width int) {
	widths := make([]int, len(table[0]))
	for _, cells := range table {
		for i, cell := range cells {
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	rule := strings.Join(each(widths, func(width int) string { return strings.Repeat("─", width) }), "  ")
	for row, cells := range table {
		var line strings.Builder
		for i, cell := range cells {
			line.WriteString(pad(cell, widths[i]+2))
		}
		if lines = append(lines, strings.TrimRight(line.String(), " ")); row == 0 {
			lines = append(lines, rule)
		}
	}
	return lines, uniseg.StringWidth(rule)
}
