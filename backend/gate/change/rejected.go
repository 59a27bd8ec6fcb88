package change

import (
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/gate/trigger"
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
			holds := func(row *Row) bool { return row.Before[i] == column.Rejects }
			if column.Rejects != "" && !column.Generated && slices.ContainsFunc(t.writtenBack(column.Name), holds) {
				t.Rejected = true
			}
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

// Satisfies reports whether the table's triggers would let its old rows through as they are.
func (s *Set) Satisfies(ctx context.Context, t *Table, prediction trigger.Prediction) (satisfied bool, err error) {
	var pairs []string
	for _, formula := range prediction.Formulas {
		column := *t.Relation.Column(formula.Column)
		stored := s.Dialect.Quote(column.Name)
		pairs = append(pairs, s.Dialect.Literal(column, stored), s.Dialect.Literal(column, formula.SQL))
	}
	for _, condition := range prediction.Rejections {
		pairs = append(pairs, "0", "CASE WHEN "+condition+" THEN 1 ELSE 0 END")
	}
	if len(pairs) == 0 {
		return true, nil
	}
	satisfied = true
	err = s.ForEachRow(ctx, s.Having(t.Relation, t.Key, t.Keys()), pairs, "", func(values []string) error {
		for pair := range slices.Chunk(values, 2) {
			satisfied = satisfied && pair[0] == pair[1]
		}
		return nil
	})
	return satisfied, err
}

// writtenBack returns the rows in which an undo may have to write any of these columns.
func (t *Table) writtenBack(columns ...string) []*Row {
	set := slices.Clone(t.Set)
	for _, fired := range t.effects.Triggers {
		if fired.Events&policy.Update != 0 {
			set = append(set, fired.Sets...)
		}
	}
	if t.overlaps(columns, set) {
		return t.Rows
	}
	return slices.DeleteFunc(slices.Clone(t.Rows), func(row *Row) bool { return !row.deleted })
}
