package gate

import (
	"context"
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

// batch is a run of rows that give the same columns, so that the others keep their defaults.
type batch struct {
	columns []string
	rows    [][]engine.Value
	bytes   int
}

func (b *batch) takes(columns []string, maxArgs int) bool {
	return len(columns) > 0 && slices.Equal(columns, b.columns) &&
		len(b.rows) < statementRows && b.bytes <= statementBytes && (len(b.rows)+1)*len(columns) <= maxArgs
}

// fromRows makes one statement of each batch.
func (w *inserter) fromRows(ctx context.Context, rows []map[string]json.RawMessage) error {
	var batches []*batch
	digest := sha256.New()
	for _, row := range rows {
		columns, values, err := w.readRow(row)
		if err != nil {
			return err
		}
		if len(batches) == 0 || !batches[len(batches)-1].takes(columns, w.writer.MaxArgs()) {
			batches = append(batches, &batch{columns: columns})
		}
		last := batches[len(batches)-1]
		last.rows = append(last.rows, values)
		for i, value := range values {
			cell := cellOf(value)
			last.bytes += len(cell.Bytes)
			fmt.Fprintf(digest, "%s %d %d %s", columns[i], cell.Kind, len(cell.Bytes), cell.Bytes)
		}
		w.sampleRow(columns, values)
	}
	w.planned.rows, w.planned.basis = int64(len(rows)), string(digest.Sum(nil))
	table, first := engine.Qualified(w, w.target.Object), batches[0]
	w.planned.sql, w.planned.parameters = w.shown(table, first.columns, first.rows[0], len(rows))
	for _, b := range batches {
		statement, err := w.guard.InsertValues(ctx, w.target, b.columns, b.rows)
		if err != nil {
			return err
		}
		w.add(statement, b.columns, false)
	}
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
