package sqlite

import (
	"encoding/json"
	"math"
	"strconv"

	"github.com/ncruces/go-sqlite3"

	"drawbridge/backend/engine"
)

// rowReader hands over text and blobs straight from SQLite's memory.
type rowReader struct {
	stmt    *sqlite3.Stmt
	names   []string
	columns []resultColumn
	cells   []engine.Cell
	maxCell int
	largest int
}

type resultColumn struct {
	index  int
	json   bool
	digits [32]byte
}

func newRowReader(stmt *sqlite3.Stmt, query engine.Query) *rowReader {
	count := stmt.ColumnCount()
	r := &rowReader{
		stmt: stmt, maxCell: query.MaxCell, names: make([]string, 0, count), columns: make([]resultColumn, 0, count),
	}
	for i := range count {
		name := stmt.ColumnName(i)
		if query.Explain != engine.NoPlan && name == "notused" {
			continue // an estimate of cost, which is undocumented
		}
		r.names = append(r.names, name)
		r.columns = append(r.columns, resultColumn{index: i, json: isJSONType(stmt.ColumnDeclType(i))})
	}
	r.cells = make([]engine.Cell, len(r.columns))
	return r
}

func (r *rowReader) read() []engine.Cell {
	for i := range r.columns {
		column := &r.columns[i]
		switch r.stmt.ColumnType(column.index) {
		case sqlite3.INTEGER:
			digits := strconv.AppendInt(column.digits[:0], r.stmt.ColumnInt64(column.index), 10)
			r.cells[i] = engine.Cell{Kind: engine.IntegerCell, Bytes: digits}
		case sqlite3.FLOAT:
			digits := appendFloat(column.digits[:0], r.stmt.ColumnFloat(column.index))
			r.cells[i] = engine.Cell{Kind: engine.FloatCell, Bytes: digits}
		case sqlite3.TEXT:
			r.cells[i] = r.cut(engine.TextCell, r.stmt.ColumnRawText(column.index))
			// A declared type binds nothing in SQLite, so the text may be anything.
			if column.json && !r.cells[i].Cut && json.Valid(r.cells[i].Bytes) {
				r.cells[i].Kind = engine.JSONCell
			}
		case sqlite3.BLOB:
			r.cells[i] = r.cut(engine.BinaryCell, r.stmt.ColumnRawBlob(column.index))
		case sqlite3.NULL:
			r.cells[i] = engine.Cell{}
		}
	}
	return r.cells
}

func (r *rowReader) cut(kind engine.CellKind, bytes []byte) engine.Cell {
	r.largest = max(r.largest, len(bytes))
	if r.maxCell > 0 && len(bytes) > r.maxCell {
		return engine.Cell{Kind: kind, Bytes: bytes[:r.maxCell], Cut: true}
	}
	return engine.Cell{Kind: kind, Bytes: bytes}
}

func appendFloat(to []byte, value float64) []byte {
	switch size := math.Abs(value); {
	case math.IsInf(value, 1):
		return append(to, "Infinity"...)
	case math.IsInf(value, -1):
		return append(to, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e15):
		return strconv.AppendFloat(to, value, 'e', -1, 64)
	}
	return strconv.AppendFloat(to, value, 'f', -1, 64)
}
