package sqltext

import (
	"cmp"
	"slices"
	"strings"
)

// Edit replaces a span of a text.
type Edit struct {
	Span
	With string
}

// Splice returns a part of the text with the edits inside that part applied. Edits must not overlap.
func Splice(text string, part Span, edits []Edit) string {
	if len(edits) == 0 {
		return part.In(text)
	}
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Compare(a.Start, b.Start) })
	var out strings.Builder
	at := part.Start
	for _, edit := range edits {
		if edit.Start >= part.Start && edit.End <= part.End {
			out.WriteString(text[at:edit.Start])
			out.WriteString(edit.With)
			at = edit.End
		}
	}
	out.WriteString(text[at:part.End])
	return out.String()
}

// Whole is the span of all of a text.
func Whole(text string) Span { return Span{0, len(text)} }

// Blank puts the stand-in where each marker is, so that a parser accepts the text and no position moves.
func (s *Syntax) Blank(sql string, tokens Tokens) string {
	var edits []Edit
	for _, token := range tokens {
		if token.Class == Marker {
			edits = append(edits, Edit{token.Span, s.Standin + strings.Repeat(" ", len(token.Text)-len(s.Standin))})
		}
	}
	return Splice(sql, Whole(sql), edits)
}

// Bind puts the engine's placeholders where the markers are, and returns the marker's name for each in order.
func (s *Syntax) Bind(sql string, tokens Tokens) (bound string, names []string) {
	var edits []Edit
	shared := s.Placeholder(1) != s.Placeholder(2) // a numbered placeholder can be used twice
	numbers := map[string]int{}
	for _, token := range tokens {
		if token.Class != Marker {
			continue
		}
		if !shared || numbers[token.Name()] == 0 {
			names = append(names, token.Name())
			numbers[token.Name()] = len(names)
		}
		edits = append(edits, Edit{token.Span, s.Placeholder(numbers[token.Name()])})
	}
	return Splice(sql, Whole(sql), edits), names
}
