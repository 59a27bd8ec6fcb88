package change

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// Batch is how many rows one statement names, where a job can be split.
const Batch = 2000

// Literals spells the select list of the named columns' images.
func Literals(dialect engine.Dialect, relation *engine.Relation, columns []string) []string {
	list := make([]string, len(columns))
	for i, name := range columns {
		list[i] = dialect.Literal(*relation.Column(name), dialect.Quote(name))
	}
	return list
}

// Select spells a query of the relation itself, which locks its rows if the reader does.
func (r Reader) Select(relation *engine.Relation, list []string, where string) string {
	var hint, clause string
	if r.Lock && relation.Object.Kind == policy.Table {
		hint, clause = r.Dialect.Lock()
	}
	if where != "" {
		where = " WHERE " + where
	}
	return "SELECT " + strings.Join(list, ", ") + " FROM " + engine.Qualified(r.Dialect, relation.Object) + " " + hint + where + " " + clause
}

// Each runs a query, and hands over each row as strings until take fails.
func (r Reader) Each(ctx context.Context, query engine.Query, take func(row []string) error) (failure error) {
	err := r.Session.Query(ctx, query, engine.EachRow(func(cells []engine.Cell) bool {
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = string(cell.Bytes)
		}
		failure = take(row)
		return failure == nil
	}))
	if failure != nil {
		return failure
	}
	return err
}

// Where hands over the select list for the rows whose columns equal one of the tuples. also may add a condition.
func (r Reader) Where(ctx context.Context, relation *engine.Relation, list, columns []string, tuples [][]string, also string,
	take func(row []string) error,
) error {
	if also != "" {
		also = " AND " + also
	}
	for batch := range slices.Chunk(tuples, Batch) {
		where := "(" + r.Dialect.KeyIn(engine.QuoteAll(r.Dialect, columns), batch) + ")" + also
		if err := r.Each(ctx, engine.Query{SQL: r.Select(relation, list, where)}, take); err != nil {
			return err
		}
	}
	return nil
}

// Count counts the rows that Where would hand over.
func (r Reader) Count(ctx context.Context, relation *engine.Relation, columns []string, tuples [][]string, also string) (count int, err error) {
	err = r.Where(ctx, relation, []string{"1"}, columns, tuples, also, func([]string) error { count++; return nil })
	return count, err
}

// Images returns the table's rows that have these keys now, by Join of their key.
func (r Reader) Images(ctx context.Context, t *Table, keys [][]string) (map[string][]string, error) {
	images, positions := make(map[string][]string, len(keys)), t.Positions(t.Key)
	return images, r.Where(ctx, t.Relation, Literals(r.Dialect, t.Relation, t.Columns), t.Key, keys, "", func(image []string) error {
		images[Join(Pick(image, positions))] = image
		return nil
	})
}
