package gate

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/change"
	"drawbridge/backend/guard"
)

// fromQuery runs the query once to count it and to learn its columns.
func (w *inserter) fromQuery(ctx context.Context, written string) error {
	sql, err := w.Syntax().Clause("query", strings.TrimRight(written, "; \t\r\n"))
	if err != nil {
		return err
	}
	read, err := w.guard.Source(ctx, w.target, sql, nil)
	if err != nil {
		return err
	}
	source := &countedRows{sample: w.first}
	if err := w.executor().Query(ctx, read.Statement, guard.Limits{MaxRows: change.MaxRows + 1}, source); err != nil {
		return err
	}
	if len(source.digests) > change.MaxRows {
		return change.TooMany()
	}
	if w.first.columns, err = w.columnsFor(w.first.columns); err != nil {
		return err
	}
	slices.Sort(source.digests)
	w.planned.rows = int64(len(source.digests))
	w.planned.basis = engine.Digest(read.SQL() + strings.Join(source.digests, ""))
	w.planned.sql = w.into(engine.Qualified(w, w.target.Object), w.first.columns) + " " + sql
	statement, err := w.guard.InsertQuery(ctx, w.target, w.first.columns, read)
	if err != nil {
		return err
	}
	w.add(statement, w.first.columns, true)
	return nil
}

// columnsFor maps a query's columns to the table's: by name where all have one of its names, else by position.
func (w *inserter) columnsFor(names []string) (columns []string, err error) {
	if slices.ContainsFunc(names, func(name string) bool { return w.target.Column(name) == nil }) {
		var all []string
		for _, column := range w.target.Columns {
			if !column.Generated && !column.Invisible && !w.target.Shields.Hides(column.Name) {
				all = append(all, column.Name)
			}
		}
		misplaced := len(all) != len(names)
		for i := 0; i < len(names) && !misplaced; i++ {
			misplaced = w.target.Column(names[i]) != nil && !strings.EqualFold(names[i], all[i])
		}
		if misplaced {
			return nil, fault.New(fault.Invalid, "the query's columns (%s) do not fit those of %s (%s)",
				strings.Join(names, ", "), w.target.Name, strings.Join(all, ", ")).
				WithHint("Name each of the query's columns after the one that it fills, with AS.")
		}
		names = all
	}
	for _, name := range names {
		column, err := settableOnce(w.target, name, columns)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column.Name)
	}
	return columns, nil
}

// countedRows is a Sink that fingerprints every row and samples the first.
type countedRows struct {
	sample  *sample
	digests []string
}

func (c *countedRows) Columns(names []string) { c.sample.columns = names }

func (c *countedRows) Row(cells []engine.Cell) bool {
	var row []byte
	for _, cell := range cells {
		row = append(cell.AppendJSON(row), ',')
	}
	c.digests = append(c.digests, engine.Digest(string(row)))
	if len(c.digests) <= sampleRows {
		c.sample.after = append(c.sample.after, sampled(cells))
	}
	return len(c.digests) <= change.MaxRows
}
