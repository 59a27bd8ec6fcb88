package undo

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/gate/change"
)

// Verify refuses a write that could not be reverted now. It changes nothing.
func Verify(ctx context.Context, reader change.Reader, images []*change.Table) error {
	tables, err := bind(ctx, reader, images)
	if err != nil {
		return err
	}
	return unchanged(ctx, reader, tables)
}

// IsBack reports whether every row is known to be as it was before the write.
func IsBack(ctx context.Context, reader change.Reader, images []*change.Table) bool {
	tables, err := bind(ctx, reader, images)
	return err == nil && restored(ctx, reader, tables) == nil
}

// Reverter takes a write back inside a transaction, which the caller commits.
type Reverter struct {
	change.Reader
	Tx engine.Transaction
	// Quiet reports whether a column can be updated without setting off other changes.
	Quiet func(relation *engine.Relation, effects *engine.Effects, column string) bool
	// Tangled asks for the slower way to revert rows that no order can put back one by one: those that refer to each
	// other, or that exchanged unique values. Set it only after the database has rejected the plain way.
	Tangled bool
}

// Revert fails unless it has read every row back as it was before the write.
func (r Reverter) Revert(ctx context.Context, images []*change.Table) error {
	tables, err := bind(ctx, r.Reader, images)
	if err != nil {
		return err
	}
	if err := unchanged(ctx, r.Reader, tables); err != nil {
		return err
	}
	inserted, _ := byForeignKeys(tables, isInserted, r.mayDefer)
	for _, step := range slices.Backward(inserted) {
		head := "DELETE FROM " + engine.Qualified(r.Dialect, step.Object)
		if err := r.exec(ctx, head, step.table, step.keys(step.rows, after)); err != nil {
			return err
		}
	}
	deleted, deferred := byForeignKeys(tables, isDeleted, r.mayDefer)
	for _, step := range deleted {
		if err := r.reinsert(ctx, step, deferred); err != nil {
			return err
		}
	}
	for _, t := range tables {
		if err := r.repair(ctx, t, deferred); err != nil {
			return err
		}
	}
	for _, t := range tables {
		updated := t.rowsWhere(func(row *change.Row) bool {
			return !isInserted(row) && !isDeleted(row) && !row.Follows
		})
		if r.Tangled {
			if updated, err = r.setBackAtOnce(ctx, t, updated); err != nil {
				return err
			}
		}
		if err := r.setBack(ctx, t, updated); err != nil {
			return err
		}
	}
	return restored(ctx, r.Reader, tables)
}

func (r Reverter) exec(ctx context.Context, head string, t table, keys [][]string) error {
	for batch := range slices.Chunk(keys, change.Batch) {
		sql := head + " WHERE " + r.Dialect.KeyIn(engine.QuoteAll(r.Dialect, t.Key), batch)
		if _, err := r.Tx.Exec(ctx, engine.Query{SQL: sql, Restores: true}); err != nil {
			return err
		}
	}
	return nil
}

// A restoring INSERT stays within SQL Server's 1000 rows and MySQL's packet.
const (
	restoreRows  = 500
	restoreBytes = 1 << 20
)

// reinsert puts deleted rows back. Their deferred columns are NULL for now.
func (r Reverter) reinsert(ctx context.Context, s step, deferred map[*change.Row][]int) error {
	restorer, err := engine.Optional[engine.Restorer](r.Tx)
	if err != nil {
		return err
	}
	numbersTaken, err := r.numbersTaken(ctx, s)
	if err != nil {
		return err
	}
	columns := slices.DeleteFunc(slices.Clone(s.Columns), func(name string) bool {
		return s.Relation.Column(name).Generated || numbersTaken && slices.Contains(s.Relation.Key, name)
	})
	positions := s.Positions(columns)
	var batch [][]string
	size := 0
	for i, row := range s.rows {
		image := slices.Clone(row.Before)
		for _, position := range deferred[row] {
			image[position] = change.Null
		}
		batch = append(batch, change.Pick(image, positions))
		for _, literal := range row.Before {
			size += len(literal)
		}
		if len(batch) == restoreRows || size > restoreBytes || i == len(s.rows)-1 {
			if err := restorer.Restore(ctx, s.Relation, columns, batch); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	return nil
}

// numbersTaken reports whether other rows have any of the row numbers that these had.
func (r Reverter) numbersTaken(ctx context.Context, s step) (bool, error) {
	if !s.hasRowNumbers() {
		return false, nil
	}
	var numbers [][]string
	for _, row := range s.rows {
		numbers = append(numbers, change.Pick(row.Before, s.Positions(s.Relation.Key)))
	}
	taken, err := r.Count(ctx, r.Having(s.Relation, s.Relation.Key, numbers), "")
	return taken > 0, err
}

// repair gives reinserted rows the values that they came back without: a deferred reference, or what an insert
// trigger overwrote.
func (r Reverter) repair(ctx context.Context, t table, deferred map[*change.Row][]int) error {
	rows := t.rowsWhere(func(row *change.Row) bool {
		return isDeleted(row) && (len(t.effects.Triggers) > 0 || deferred[row] != nil)
	})
	now, err := t.current(ctx, r.Reader, t.keys(rows, before))
	if err != nil {
		return err
	}
	var wrong []*change.Row
	for i, row := range rows {
		if now[i] == nil || t.same(row.Before, now[i]) {
			continue
		}
		for _, position := range t.Positions(t.Relation.Key) { // a row number that another row has taken stays taken
			now[i][position] = row.Before[position]
		}
		wrong = append(wrong, &change.Row{Before: row.Before, After: now[i]})
	}
	for position, name := range t.Columns {
		needed := slices.ContainsFunc(wrong, func(row *change.Row) bool { return t.setsBack(row, position) })
		if needed && !r.Quiet(t.Relation, t.effects, name) {
			return nil // the rows stay wrong, so the undo fails its last check
		}
	}
	return r.setBack(ctx, t, wrong)
}

func (r Reverter) update(t table) string {
	return r.Dialect.UpdateVerb() + " " + engine.Qualified(r.Dialect, t.Object) + " SET "
}

// setBack reverts a table's updates, with one statement for all the rows of a round that get the same values.
func (r Reverter) setBack(ctx context.Context, t table, rows []*change.Row) error {
	for _, round := range byFreedValues(t, rows) {
		var clauses []string
		groups := map[string][]*change.Row{}
		for _, row := range round {
			clause := r.assignments(t, row)
			if groups[clause] == nil && clause != "" {
				clauses = append(clauses, clause)
			}
			groups[clause] = append(groups[clause], row)
		}
		for _, clause := range clauses {
			if err := r.exec(ctx, r.update(t)+clause, t, t.keys(groups[clause], after)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r Reverter) assignments(t table, row *change.Row) string {
	var assignments []string
	for i, name := range t.Columns {
		if t.setsBack(row, i) {
			assignments = append(assignments, r.Dialect.Quote(name)+" = "+row.Before[i])
		}
	}
	return strings.Join(assignments, ", ")
}

// setsBack reports whether the undo writes a column. Naming one that the database maintains keeps it from doing so.
func (t table) setsBack(row *change.Row, position int) bool {
	column, old := t.Relation.Column(t.Columns[position]), row.Before[position]
	return !column.Generated && !change.IsDigest(old) && (column.Maintained || !change.Equal(old, row.After[position]))
}
