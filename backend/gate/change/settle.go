package change

import (
	"context"
	"maps"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// Inserted takes in the keys of new rows.
func (s *Set) Inserted(keys [][]string) {
	t := s.Tables[0]
	positions := t.Positions(t.Key)
	for _, key := range keys {
		row := &Row{next: make([]string, len(t.Columns))}
		for i, position := range positions {
			row.next[position] = key[i]
		}
		t.Rows = append(t.Rows, row)
	}
}

// Settle reads what the write made of each row, and drops the rows that it left as they were.
func (s *Set) Settle(ctx context.Context) error {
	for _, t := range s.Tables {
		positions := t.Positions(t.Key)
		images, err := s.Images(ctx, t, t.keys(func(row *Row) []string { return row.next }))
		if err != nil {
			return err
		}
		for _, row := range t.Rows {
			key := Pick(row.next, positions)
			if row.After = images[Join(key)]; row.After == nil && !row.deleted {
				if row.After, err = s.reformatted(ctx, t, key); err != nil {
					return err
				}
			}
			if row.After == nil && !row.deleted {
				return fault.New(fault.Refused,
					"a row's new key is not the one foreseen, so nothing was written: it could not have been undone").
					WithHint("Give the key as a plain value of the column's own type.")
			}
			if t.strays(row) {
				return fault.New(fault.Refused,
					"a trigger changed a column that a cascading foreign key refers to, so nothing was written").
					WithHint("Give that column its new value in the same update.")
			}
			t.shortenUnchanged(row)
		}
		// An unchanged child stays: its parent's key may have changed only in case, and an undo must not take it for
		// a row that came later.
		t.Rows = slices.DeleteFunc(t.Rows, func(row *Row) bool {
			return row.Depth == 0 && slices.Equal(row.Before, row.After)
		})
		t.preferLastingKey()
	}
	return nil
}

// reformatted finds the row whose key the database stored in its own format, as MySQL does with 2024-1-2.
func (s *Set) reformatted(ctx context.Context, t *Table, key []string) ([]string, error) {
	images, err := s.Images(ctx, t, [][]string{key})
	if err != nil || len(images) != 1 {
		return nil, err
	}
	return slices.Collect(maps.Values(images))[0], nil
}

// strays reports whether an update set off a cascade that was not followed.
func (t *Table) strays(row *Row) bool {
	if row.Before == nil || row.After == nil {
		return false
	}
	return slices.ContainsFunc(t.effects.Referrers, func(key engine.ForeignKey) bool {
		positions := t.Positions(key.ParentColumns)
		if key.OnUpdate == engine.Restrict || slices.Contains(positions, -1) {
			return false
		}
		old := Pick(row.Before, positions)
		moved := !slices.Contains(old, Null) && !slices.Equal(old, Pick(row.After, positions))
		return moved && !slices.Contains(row.followed, Join(key.ParentColumns))
	})
}

// preferLastingKey has an undo find the rows by their primary key, as their numbers may be others' by then.
func (t *Table) preferLastingKey() {
	positions := t.Positions(t.Relation.NullableKey)
	lacksKey := func(image []string) bool { return image != nil && slices.Contains(Pick(image, positions), Null) }
	unusable := slices.ContainsFunc(t.Rows, func(row *Row) bool { return lacksKey(row.Before) || lacksKey(row.After) })
	if len(positions) > 0 && !unusable {
		t.Key = t.Relation.NullableKey
	}
}

// shortenUnchanged keeps only the digest of each long value that an update left as it was.
func (t *Table) shortenUnchanged(row *Row) {
	if row.Before == nil || row.After == nil {
		return
	}
	for i, value := range row.After {
		if Equal(row.Before[i], value) {
			row.Before[i] = value
		}
	}
}
