package undo

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/gate/change"
)

// mayDefer reports whether a reference can be NULL until the row that it leads to is back.
func (r Reverter) mayDefer(t table, name string) bool {
	column := t.Relation.Column(name)
	return r.Tangled && column.Nullable && !column.Generated && !slices.Contains(t.Key, name) &&
		r.Quiet(t.Relation, t.effects, name)
}

// setBackAtOnce reverts the rows that the write itself updated as they were written, in one statement, at whose end
// the database checks them. It returns the other rows.
func (r Reverter) setBackAtOnce(ctx context.Context, t table, updated []*change.Row) (rest []*change.Row, err error) {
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
		sql := r.update(t) + strings.Join(assignments, ", ") + " WHERE " + r.Dialect.KeyIn(key, keys)
		_, err = r.Tx.Exec(ctx, engine.Query{SQL: sql, Restores: true})
	}
	return rest, err
}
