package approval

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rivo/uniseg"

	"drawbridge/backend/fault/printable"
)

const (
	minWidth   = 40
	labelWidth = 12
	// gutter starts every line that holds a client's or a row's text, so that none can pass for a line of ours.
	gutter = "  │ "
)

// Describe renders the request as plain text, in lines of at most width columns. What matters most comes last, so
// that a long statement cannot push it out of sight.
func (r *Request) Describe(width int) string {
	p := &page{width: max(width, minWidth)}
	p.heading("Statement")
	for line := range strings.Lines(printable.Text(r.SQL)) {
		p.quote(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
	}
	if len(r.Parameters) > 0 {
		p.heading("Values")
		for _, name := range slices.Sorted(maps.Keys(r.Parameters)) {
			p.quote(printable.Line(":" + name + " = " + r.Parameters[name]))
		}
	}
	if shown := r.Sample.rows(); shown > 0 {
		p.heading(fmt.Sprintf("Sample: %d of %s", shown, countRows(r.Rows)))
		r.Sample.describe(p)
	}
	p.WriteString("\n")
	r.summarise(p)
	return p.String()
}

func (r *Request) summarise(p *page) {
	p.field("Client", fmt.Sprintf("%q, as %s", cmp.Or(r.Client, "unnamed"), r.Identity))
	if r.Tag != "" {
		p.field("Connection", r.Connection+" ("+r.Tag+")")
	} else {
		p.field("Connection", r.Connection)
	}
	if r.Rows > 0 || len(r.Sample.Columns) > 0 {
		p.field("Action", r.Tool+", "+countRows(r.Rows))
	} else {
		p.field("Action", r.Tool)
	}
	for _, cascade := range r.Cascades {
		p.field("Cascade", fmt.Sprintf("%s: %s, %s", cascade.Table, cascade.Effect, countRows(cascade.Rows)))
	}
	for _, reason := range r.Reasons {
		p.field("Reason", reason.String())
	}
	for _, reason := range r.NoUndo {
		p.field("Undo", "CANNOT be undone: "+reason.String())
	}
	if len(r.NoUndo) == 0 {
		p.field("Undo", "can be undone, with drawbridge undo")
	}
	left := max(0, time.Until(r.Expires).Round(time.Second))
	p.field("Time left", fmt.Sprintf("%s, until %s", left, r.Expires.Local().Format(time.TimeOnly)))
}

func countRows(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return strconv.FormatInt(n, 10) + " rows"
}

// page wraps lines itself: if the terminal did, padding could put chosen text at the start of a line.
type page struct {
	strings.Builder
	width int
}

func (p *page) heading(text string) { p.WriteString(text + "\n") }

func (p *page) quote(harmless string) { p.wrap(gutter, gutter, harmless) }

func (p *page) field(label, text string) {
	p.wrap(pad(label, labelWidth), pad("", labelWidth), printable.Line(text))
}

// wrap breaks after a space where it can, and drops no character.
func (p *page) wrap(first, rest, text string) {
	for prefix := first; ; prefix = rest {
		line := fit(text, p.width-uniseg.StringWidth(prefix))
		if space := strings.LastIndexByte(line, ' '); len(line) < len(text) && space > len(line)/2 {
			line = line[:space+1]
		}
		p.WriteString(prefix + line + "\n")
		if text = text[len(line):]; text == "" {
			return
		}
	}
}

// fit is the longest start of the text that takes at most width columns, and never less than one character.
func fit(text string, width int) string {
	for rest, state := text, -1; rest != ""; {
		_, after, columns, next := uniseg.FirstGraphemeClusterInString(rest, state)
		if width -= columns; width < 0 && len(rest) < len(text) {
			return text[:len(text)-len(rest)]
		}
		rest, state = after, next
	}
	return text
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-uniseg.StringWidth(text)))
}
