package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// The driver holds each row whole. So a query that meets a huge one runs again inside an outer SELECT, which has the
// server cut the cells.

// runProjected gives the sink the rest of the rows. The server copies each row before it cuts it, so the query
// starts with a few rows more than the sink has, and takes more each time.
func (r *reading) runProjected(ctx context.Context, more int) error {
	r.maxRow = 0
	for query := r.query; ; more *= 8 {
		query.MaxRows = r.given + min(more, r.query.MaxRows-r.given)
		st, err := r.bind(query)
		if err != nil {
			return err
		}
		if st.sql, err = r.project(st.sql); err != nil {
			return err
		}
		err = r.run(ctx, st)
		if err != nil || r.full || r.given != query.MaxRows || r.given == r.query.MaxRows {
			return err
		}
	}
}

// runCutIfLong finds out the query's columns without reading a row, and runs it projected if any can be huge.
// Unless it is done, the query must still run as it is.
func (r *reading) runCutIfLong(ctx context.Context) (done bool, err error) {
	st, err := r.bind(r.query)
	if err != nil || isLocking(st.sql) {
		return false, nil
	}
	probe := &reading{session: r.session, query: r.query, sink: &engine.Strings{}}
	empty := statement{sql: "SELECT * FROM (" + st.sql + "\n) AS `empty` LIMIT 0", secrets: st.secrets}
	if err := probe.run(ctx, empty); err != nil {
		return !fault.Is(err, fault.Database), err // a derived table may be refused where the query is not
	}
	_, refusal := probe.project(st.sql)
	if refusal != nil || !slices.ContainsFunc(probe.columns, func(c resultColumn) bool { return c.isLong }) {
		return false, nil
	}
	r.columns = probe.columns
	return true, r.runProjected(ctx, noCap)
}

// project puts the outer SELECT around a query.
func (r *reading) project(sql string) (string, error) {
	names := make([]string, len(r.columns))
	items := make([]string, len(r.columns))
	for i, column := range r.columns {
		names[i] = fmt.Sprint("c", i)
		switch {
		case column.isLong && column.kind == engine.BinaryCell:
			items[i] = fmt.Sprintf("LEFT(CAST(%s AS BINARY), %d)", names[i], r.query.MaxCell+1)
		case column.isLong:
			items[i] = fmt.Sprintf("LEFT(%s, %d)", names[i], r.query.MaxCell+1)
		default:
			items[i] = names[i]
		}
	}
	projected := fmt.Sprintf("WITH `whole rows` (%s) AS (%s\n) SELECT %s FROM `whole rows`",
		strings.Join(names, ", "), sql, strings.Join(items, ", "))
	if r.server.mariaDB {
		projected += " WHERE ROWNUM() > 0" // without it, MariaDB's copy of the rows loses their order
	}
	hasRowNum := !r.server.mariaDB || !strings.HasPrefix(r.server.version, "10.5.")
	if !hasRowNum || !r.engine.readsSameRelations(sql, projected) {
		return "", fault.New(fault.Refused, "a row of this result is too large to read").
			WithHint("Select LEFT(column, 1000) in place of each large column.")
	}
	return projected, nil
}

// readsSameRelations matters because one more WITH can make a server take a CTE's name for a table's.
func (d *dialect) readsSameRelations(original, changed string) bool {
	before, err := d.Parse(original)
	if err != nil {
		return false
	}
	after, err := d.Parse(changed)
	if err != nil || after.Kind != engine.ReadStatement {
		return false
	}
	return slices.EqualFunc(before.Relations, after.Relations, func(a, b engine.RelationRef) bool {
		return a.Name == b.Name
	})
}
