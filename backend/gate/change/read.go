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

// Reader selects images.
type Reader struct {
	Dialect engine.WriteDialect
	Session engine.Session
	Lock    bool
}

// literals renders the select list of the named columns' images.
func (r Reader) literals(relation *engine.Relation, columns []string) []string {
	return engine.Literals(r.Dialect, relation, columns)
}

// selection renders a query of the relation itself, which locks its rows if the reader does.
func (r Reader) selection(rows Rows, list []string, where string) string {
	var hint, clause string
	from := engine.Qualified(r.Dialect, rows.relation.Object)
	if rows.only {
		from = "ONLY " + from
	}
	if r.Lock && rows.relation.Object.Kind == policy.Table {
		hint, clause = r.Dialect.Lock()
	}
	if where != "" {
		where = " WHERE " + where
	}
	return "SELECT " + strings.Join(list, ", ") + " FROM " + from + " " + hint + where + " " + clause
}

// eachRow hands over each row of a query as strings, until take fails.
func eachRow(query func(engine.Sink) error, take func(row []string) error) (failure error) {
	err := query(engine.EachRow(func(cells []engine.Cell) bool {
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

// Rows chooses the rows of a relation in which some terms equal one of the tuples.
type Rows struct {
	relation *engine.Relation
	terms    []string
	tuples   [][]string
	only     bool // without the tables that inherit from it
}

// Having chooses rows by the values of some columns.
func (r Reader) Having(relation *engine.Relation, columns []string, tuples [][]string) Rows {
	return Rows{relation: relation, terms: engine.QuoteAll(r.Dialect, columns), tuples: tuples}
}

// Referring chooses the rows of a foreign key's child that refer to these parents.
func (r Reader) Referring(child *engine.Relation, key engine.ForeignKey, parents [][]string) Rows {
	rows := r.Having(child, key.ChildColumns, make([][]string, len(parents)))
	if rows.only = child.Inherited; key.ChildTerms != nil {
		rows.terms = key.ChildTerms
	}
	for i, parent := range parents {
		rows.tuples[i] = slices.Clone(parent)
		for j, typ := range key.ParentTypes {
			if typ != "" {
				rows.tuples[i][j] = "CAST(" + parent[j] + " AS " + typ + ")"
			}
		}
	}
	return rows
}

// ForEachRow hands over the select list of each chosen row. also may add a condition.
func (r Reader) ForEachRow(
	ctx context.Context, rows Rows, list []string, also string, take func([]string) error,
) error {
	if also != "" {
		also = " AND " + also
	}
	for batch := range slices.Chunk(rows.tuples, Batch) {
		where := "(" + r.Dialect.KeyIn(rows.terms, batch) + ")" + also
		query := engine.Query{SQL: r.selection(rows, list, where)}
		if err := eachRow(func(sink engine.Sink) error { return r.Session.Query(ctx, query, sink) }, take); err != nil {
			return err
		}
	}
	return nil
}

// Count counts the chosen rows that meet the condition also, if there is one.
func (r Reader) Count(ctx context.Context, rows Rows, also string) (count int, err error) {
	err = r.ForEachRow(ctx, rows, []string{"1"}, also, func([]string) error {
		count++
		return nil
	})
	return count, err
}

// CountBesides counts the chosen rows that have none of these keys.
func (r Reader) CountBesides(ctx context.Context, rows Rows, key []string, keys [][]string) (count int, err error) {
	if len(keys) == 0 {
		return r.Count(ctx, rows, "")
	}
	known := make(map[string]bool, len(keys))
	for _, literals := range keys {
		known[Join(literals)] = true
	}
	err = r.ForEachRow(ctx, rows, r.literals(rows.relation, key), "", func(literals []string) error {
		if !known[Join(literals)] {
			count++
		}
		return nil
	})
	return count, err
}

// Images returns the table's rows that have these keys now, by Join of their key. Long values come as digests, unless
// rows are found by them.
func (r Reader) Images(ctx context.Context, t *Table, keys [][]string) (map[string][]string, error) {
	images, positions := make(map[string][]string, len(keys)), t.Positions(t.Key)
	list := r.literals(t.Relation, t.Columns)
	return images, r.ForEachRow(ctx, r.Having(t.Relation, t.Key, keys), list, "", func(image []string) error {
		images[Join(Pick(image, positions))] = image
		for i, literal := range image {
			if !slices.Contains(positions, i) && (t.linking == nil || !t.linking[i]) {
				image[i] = Shorten(literal)
			}
		}
		return nil
	})
}
