package change

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// measure finds out whether the values that an undo would have to send fit in a statement, as they may not under
// MySQL's max_allowed_packet.
func (s *Set) measure(ctx context.Context) error {
	if !s.keepImages || s.TooLarge {
		return nil
	}
	const aroundValue, aroundRow = 8, 1024 // quotes, commas, keywords and the table's name
	longest := 0
	for _, t := range s.Tables {
		sent := t.Positions(slices.Concat(t.Key, t.Set))
		for _, row := range t.Rows {
			length := aroundRow
			for i, literal := range row.Before {
				if row.deleted && !t.Relation.Columns[i].Generated || slices.Contains(sent, i) {
					length += len(t.Columns[i]) + len(literal) + aroundValue
					s.TooLong = s.TooLong || literal == "" // the server could not render it
				}
			}
			longest = max(longest, length)
		}
	}
	if s.TooLong || longest <= SafeRowBytes {
		return nil
	}
	probe := engine.Query{SQL: "SELECT /*" + strings.Repeat(" ", longest) + "*/ 1"}
	err := s.Session.Query(ctx, probe, &engine.Strings{})
	if s.TooLong = fault.Is(err, fault.Refused); s.TooLong {
		return nil
	}
	return err
}
