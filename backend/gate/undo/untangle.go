package undo

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/gate/change"
)

// Untangle asks for the slower way to revert rows that no order can put back one by one: those that refer to each
// other, or that exchanged unique values. It reports whether a column can be updated without setting off other writes.
type Untangle func(relation *engine.Relation, column string) bool

// loosens tells which references can be NULL until the rows that they lead to are back.
func (quiet Untangle) loosens() func(t table, name string) bool {
	if quiet == nil {
		return nil
	}
	return func(t table, name string) bool {
		column := t.Relation.Column(name)
		return column.Nullable && !column.Generated && !slices.Contains(t.Key, name) && quiet(t.Relation, name)
	}
}

// setBackAtOnce reverts the rows that the write itself updated as they were written, in one statement, at whose end the
// database checks them. It returns the other rows.
func (r reverter) setBackAtOnce(ctx context.Context, t table, updated []*change.Row) (rest []*change.Row, err error) {
	var rows []*change.Row
	var keys [][]string
	key, positions := engine.QuoteAll(r.Dialect, t.Key), t.Positions(t.Key)
	for _, row := range updated {
		if row.Depth > 0 {
			rest = append(rest, row)
		} else {
			rows, keys = append(rows, row), append(keys, change.Pick(row.After, positions))
		}
	}
	var assignments []string
	for position, name := range t.Columns {
		var arms strings.Builder
		for i, row := range rows {
			if t.setsBack(row, position) {
				arms.WriteString(" WHEN " + r.Dialect.KeyIn(key, keys[i:i+1]) + " THEN " + row.Before[position])
			}
		}
		assignment := r.Dialect.Quote(name) + " = CASE" + arms.String() + " ELSE " + r.Dialect.Quote(name) + " END"
		switch {
		case arms.Len() == 0:
		case slices.Contains(positions, position): // last, as MySQL shows each assignment those before it
			assignments = append(assignments, assignment)
		default:
			assignments = slices.Insert(assignments, 0, assignment)
		}
	}
	if len(assignments) > 0 {
		_, err = r.tx.Exec(ctx, engine.Query{SQL: r.update(t) + strings.Join(assignments, ", ") + " WHERE " + r.Dialect.KeyIn(key, keys), Restores: true})
	}
	return rest, err
}
