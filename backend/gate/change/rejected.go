package change

import (
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// findRejected marks the tables with a row that was stored while a check was off, and so could not come back.
func (s *Set) findRejected(ctx context.Context) error {
	if !s.keepImages || s.TooLarge {
		return nil
	}
	for _, t := range s.Tables {
		for i, column := range t.Relation.Columns {
			t.Rejected = t.Rejected || column.Rejects != "" && !column.Generated &&
				slices.ContainsFunc(t.writtenBack(column.Name), func(row *Row) bool { return row.Before[i] == column.Rejects })
		}
		for _, key := range t.effects.References {
			orphans, err := s.orphans(ctx, t, key)
			if err != nil {
				return err
			}
			t.Rejected = t.Rejected || orphans > 0
		}
	}
	return nil
}

// orphans counts the rows that an undo would have refer to a parent that is not there.
func (s *Set) orphans(ctx context.Context, t *Table, key engine.ForeignKey) (int, error) {
	if key.Orphaned == "" || len(t.Key) == 0 {
		return 0, nil
	}
	touched := *t
	if touched.Rows = t.writtenBack(key.ChildColumns...); len(touched.Rows) == 0 {
		return 0, nil
	}
	// A session reads only the tables that it has resolved.
	if _, err := guard.Lookup(ctx, s.Session, guard.NameOf(key.Parent)); err != nil {
		return 0, err
	}
	return s.Count(ctx, s.Having(t.Relation, t.Key, touched.Keys()), key.Orphaned)
}

// writtenBack returns the rows in which an undo may have to write any of these columns.
func (t *Table) writtenBack(columns ...string) []*Row {
	set := slices.Clone(t.Set)
	for _, trigger := range t.effects.Triggers {
		if trigger.Events&policy.Update != 0 {
			set = append(set, trigger.Sets...)
		}
	}
	positions := t.Positions(set)
	if slices.ContainsFunc(t.Positions(columns), func(position int) bool { return slices.Contains(positions, position) }) {
		return t.Rows
	}
	return slices.DeleteFunc(slices.Clone(t.Rows), func(row *Row) bool { return !row.deleted })
}
