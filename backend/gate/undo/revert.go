package undo

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/change"
	"drawbridge/backend/policy"
)

// Verify refuses an entry that could not be reverted now. It writes nothing.
func Verify(ctx context.Context, dialect engine.Dialect, session engine.Session, entry *Entry) error {
	tables, err := bind(ctx, session, entry)
	if err != nil {
		return err
	}
	return unchanged(ctx, change.Reader{Dialect: dialect, Session: session}, tables)
}

// Revert takes a write back inside the transaction, which the caller commits. Give untangle only after the database
// has rejected the plain way.
func Revert(ctx context.Context, dialect engine.Dialect, tx engine.Transaction, entry *Entry, untangle Untangle) error {
	tables, err := bind(ctx, tx, entry)
	if err != nil {
		return err
	}
	r := reverter{change.Reader{Dialect: dialect, Session: tx, Lock: true}, tx}
	if err := unchanged(ctx, r.Reader, tables); err != nil {
		return err
	}
	inserted, _ := byForeignKeys(tables, func(row *change.Row) bool { return row.Before == nil }, untangle.loosens())
	for _, step := range slices.Backward(inserted) {
		if err := r.remove(ctx, step); err != nil {
			return err
		}
	}
	deleted, early := byForeignKeys(tables, func(row *change.Row) bool { return row.After == nil }, untangle.loosens())
	for _, step := range deleted {
		if err := r.restore(ctx, step, early); err != nil {
			return err
		}
	}
	for _, t := range tables {
		if err := r.mend(ctx, t, early); err != nil {
			return err
		}
	}
	for _, t := range tables {
		updated := slices.DeleteFunc(slices.Clone(t.Rows), func(row *change.Row) bool { return row.Before == nil || row.After == nil || row.Follows })
		if untangle != nil {
			if updated, err = r.setBackAtOnce(ctx, t, updated); err != nil {
				return err
			}
		}
		if err := r.setBack(ctx, t, updated); err != nil {
			return err
		}
	}
	return r.confirm(ctx, tables)
}

type reverter struct {
	change.Reader
	tx engine.Transaction
}

func (r reverter) exec(ctx context.Context, head string, t table, keys [][]string) error {
	for batch := range slices.Chunk(keys, change.Batch) {
		sql := head + " WHERE " + r.Dialect.KeyIn(engine.QuoteAll(r.Dialect, t.Key), batch)
		if _, err := r.tx.Exec(ctx, engine.Query{SQL: sql, Restores: true}); err != nil {
			return err
		}
	}
	return nil
}

func (r reverter) remove(ctx context.Context, s step) error {
	keys := make([][]string, len(s.rows))
	for i, row := range s.rows {
		keys[i] = change.Pick(row.After, s.Positions(s.Key))
	}
	return r.exec(ctx, "DELETE FROM "+engine.Qualified(r.Dialect, s.Object), s.table, keys)
}

// A restoring INSERT stays within SQL Server's 1000 rows and MySQL's packet.
const (
	restoreRows  = 500
	restoreBytes = 1 << 20
)

func (r reverter) restore(ctx context.Context, s step, early map[*change.Row][]int) error {
	columns := slices.DeleteFunc(slices.Clone(s.Columns), func(name string) bool { return s.Relation.Column(name).Generated })
	if !slices.Equal(s.Key, s.Relation.Key) { // the rows get their old numbers back only if all are free
		numbers := make([][]string, len(s.rows))
		for i, row := range s.rows {
			numbers[i] = change.Pick(row.Before, s.Positions(s.Relation.Key))
		}
		if taken, err := r.Count(ctx, r.Having(s.Relation, s.Relation.Key, numbers), ""); err != nil {
			return err
		} else if taken > 0 {
			columns = slices.DeleteFunc(columns, func(name string) bool { return slices.Contains(s.Relation.Key, name) })
		}
	}
	positions := s.Positions(columns)
	var batch [][]string
	size := 0
	for i, row := range s.rows {
		image := slices.Clone(row.Before)
		for _, position := range early[row] {
			image[position] = change.Null
		}
		batch = append(batch, change.Pick(image, positions))
		for _, literal := range row.Before {
			size += len(literal)
		}
		if len(batch) == restoreRows || size > restoreBytes || i == len(s.rows)-1 {
			if err := r.tx.Restore(ctx, s.Relation, columns, batch); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	return nil
}

// mend gives restored rows the values that they came back without: a reference that had to wait, or what an insert
// trigger overwrote. The second is left where an update trigger would answer with changes of its own.
func (r reverter) mend(ctx context.Context, t table, early map[*change.Row][]int) error {
	overwritten := t.hasTrigger(policy.Insert) && !t.hasTrigger(policy.Update)
	restored := *t.Table
	restored.Rows = slices.DeleteFunc(slices.Clone(t.Rows), func(row *change.Row) bool { return row.After != nil || !overwritten && early[row] == nil })
	_, now, err := table{&restored, t.effects}.read(ctx, r.Reader, earliest)
	if err != nil {
		return err
	}
	var rows []*change.Row
	for i, row := range restored.Rows {
		if now[i] != nil && !t.same(row.Before, now[i]) {
			for _, position := range t.Positions(t.Relation.Key) { // a row number that another row has taken stays taken
				now[i][position] = row.Before[position]
			}
			rows = append(rows, &change.Row{Before: row.Before, After: now[i]})
		}
	}
	return r.setBack(ctx, t, rows)
}

func (t table) hasTrigger(event policy.Action) bool {
	return slices.ContainsFunc(t.effects.Triggers, func(trigger engine.Trigger) bool { return trigger.Events&event != 0 })
}

func (r reverter) update(t table) string {
	return r.Dialect.UpdateVerb() + " " + engine.Qualified(r.Dialect, t.Object) + " SET "
}

// setBack reverts a table's updates, with one statement for all the rows of a round that get the same values.
func (r reverter) setBack(ctx context.Context, t table, rows []*change.Row) error {
	head, positions := r.update(t), t.Positions(t.Key)
	for _, round := range byFreedValues(t, rows) {
		var clauses []string
		keys := map[string][][]string{}
		for _, row := range round {
			clause := r.assignments(t, row)
			if keys[clause] == nil && clause != "" {
				clauses = append(clauses, clause)
			}
			keys[clause] = append(keys[clause], change.Pick(row.After, positions))
		}
		for _, clause := range clauses {
			if err := r.exec(ctx, head+clause, t, keys[clause]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r reverter) assignments(t table, row *change.Row) string {
	var assignments []string
	for i, name := range t.Columns {
		if t.setsBack(row, i) {
			assignments = append(assignments, r.Dialect.Quote(name)+" = "+row.Before[i])
		}
	}
	return strings.Join(assignments, ", ")
}

func (t table) setsBack(row *change.Row, position int) bool {
	column := t.Relation.Column(t.Columns[position])
	return !column.Generated && (row.Before[position] != row.After[position] || column.Maintained)
}

// confirm reads the rows back: an undo that is not exact must not commit. A trigger may set any column.
func (r reverter) confirm(ctx context.Context, tables []table) error {
	for _, t := range tables {
		keys, now, err := t.read(ctx, r.Reader, earliest)
		if err != nil {
			return err
		}
		for i, row := range t.Rows {
			if row.Before != nil && (now[i] == nil || len(t.effects.Triggers) == 0 && !t.same(row.Before, now[i])) {
				return fault.New(fault.Refused, "nothing was undone, because the row (%s) of %s did not come back as it was", strings.Join(keys[i], ", "), t.Object)
			}
		}
	}
	return nil
}
