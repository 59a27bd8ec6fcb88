package gate

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/guard"
)

// One INSERT stays within SQL Server's 1000 rows and MySQL's packet.
const (
	statementRows  = 1000
	statementBytes = 1 << 20
)

// fromRows makes one statement of each run of rows that give the same columns, so that the others keep
// their defaults.
func (w *inserter) fromRows(rows []map[string]json.RawMessage) error {
	var tuples [][]string
	digest, size := sha256.New(), 0
	for _, row := range rows {
		columns, values, err := w.readRow(row)
		if err != nil {
			return err
		}
		last := len(w.statements) - 1
		fits := last >= 0 && len(columns) > 0 && slices.Equal(columns, w.statements[last].Columns) &&
			len(w.statements[last].Args)+len(values) <= w.writer.MaxArgs()
		if !fits || len(tuples) == statementRows || size > statementBytes {
			w.closeStatement(tuples)
			w.statements = append(w.statements, engine.Insertion{Table: w.target.Relation, Columns: columns})
			tuples, size = nil, 0
		}
		statement := &w.statements[len(w.statements)-1]
		placeholders := make([]string, len(values))
		for i, value := range values {
			statement.Args = append(statement.Args, value)
			placeholders[i] = w.Syntax().Placeholder(len(statement.Args))
			cell := cellOf(value)
			size += len(cell.Bytes)
			fmt.Fprintf(digest, "%s %d %d %s", columns[i], cell.Kind, len(cell.Bytes), cell.Bytes)
		}
		tuples = append(tuples, placeholders)
		w.sampleRow(columns, values)
	}
	w.closeStatement(tuples)
	w.planned.rows, w.planned.basis = int64(len(rows)), string(digest.Sum(nil))
	table, first := engine.Qualified(w, w.target.Object), w.statements[0]
	w.planned.sql, w.planned.parameters = w.shown(table, first.Columns, first.Args, len(rows))
	return nil
}

func (w *inserter) readRow(row map[string]json.RawMessage) (columns []string, values []engine.Value, err error) {
	for _, name := range slices.Sorted(maps.Keys(row)) {
		column, err := settableOnce(w.target, name, columns)
		if err != nil {
			return nil, nil, err
		}
		value, err := valueFor(column, row[name])
		if err != nil {
			return nil, nil, err
		}
		columns, values = append(columns, column.Name), append(values, value)
	}
	return columns, values, nil
}

func (w *inserter) closeStatement(tuples [][]string) {
	if last := len(w.statements) - 1; last >= 0 && len(w.statements[last].Columns) > 0 {
		w.statements[last].Source = engine.Values(tuples)
	}
}

func (w *inserter) sampleRow(columns []string, values []engine.Value) {
	s := w.first
	if len(s.after) == sampleRows {
		return
	}
	row := make([]engine.Cell, len(s.columns))
	for i, column := range columns {
		at := slices.Index(s.columns, column)
		if at < 0 {
			at = len(s.columns)
			s.columns = append(s.columns, column)
			row = append(row, engine.Cell{})
			for j := range s.after {
				s.after[j] = append(s.after[j], engine.Cell{})
			}
		}
		row[at] = cellOf(values[i])
	}
	s.after = append(s.after, sampled(row))
}

// shown renders the statement with its first row as parameters: all of them would only echo the call.
func (w *inserter) shown(table string, columns []string, first []engine.Value, rows int) (string, guard.Parameters) {
	markers, parameters := make([]string, len(columns)), guard.Parameters{}
	for i := range markers {
		markers[i] = fmt.Sprint(":value", i+1)
		parameters[markers[i][1:]] = first[i]
	}
	sql := w.into(table, columns) + " VALUES (" + strings.Join(markers, ", ") + ")"
	if rows > 1 {
		sql += fmt.Sprintf(" /* and %d more */", rows-1)
	}
	return sql, parameters
}
