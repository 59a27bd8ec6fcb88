package mysql

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
)

// resultColumn is a column of a result.
type resultColumn struct {
	name  string
	kind  engine.CellKind
	isBit bool
	// isLong says that its type is TEXT, BLOB or another whose values can have any size.
	isLong bool
}

func newResultColumn(name, typeName string) resultColumn {
	column := resultColumn{name: name, kind: engine.TextCell}
	switch {
	case typeName == "JSON":
		column.kind, column.isLong = engine.JSONCell, true
	case typeName == "FLOAT", typeName == "DOUBLE":
		column.kind = engine.FloatCell
	case typeName == "BIT":
		column.kind, column.isBit = engine.IntegerCell, true
	case typeName == "YEAR", strings.HasSuffix(typeName, "INT"):
		column.kind = engine.IntegerCell
	case typeName == "GEOMETRY", strings.HasSuffix(typeName, "BLOB"):
		column.kind, column.isLong = engine.BinaryCell, true
	case typeName == "VECTOR", strings.HasSuffix(typeName, "BINARY"):
		column.kind = engine.BinaryCell
	case strings.HasSuffix(typeName, "TEXT"):
		column.isLong = true
	}
	return column
}

// result reads the rows of one statement, or of several in turn.
type result struct {
	conn     *conn
	rows     driver.Rows
	prepared driver.Stmt // nil for plain text
	columns  []resultColumn
	// maxCell is the most bytes of a cell that are kept, and maxRow the most that a row may take to arrive.
	maxCell, maxRow int
	// isDigits is a digitReader, where the server needs one.
	isDigits func(column string, value []byte) (bool, error)

	values  []driver.Value
	cells   []engine.Cell
	numbers []byte // the text of the current row's numbers
}

func newResult(c *conn, rows driver.Rows, prepared driver.Stmt) *result {
	r := &result{conn: c, rows: rows, prepared: prepared, maxCell: math.MaxInt, maxRow: math.MaxInt}
	r.readColumns()
	return r
}

func (r *result) readColumns() {
	names := r.rows.Columns()
	types := r.rows.(driver.RowsColumnTypeDatabaseTypeName) //nolint:forcetypeassert // the driver documents it
	r.columns = make([]resultColumn, len(names))
	for i, name := range names {
		r.columns[i] = newResultColumn(name, types.ColumnTypeDatabaseTypeName(i))
	}
	r.values = make([]driver.Value, len(names))
	r.cells = make([]engine.Cell, len(names))
}

// nextResult moves on to the next statement that has rows.
func (r *result) nextResult() error {
	if err := r.rows.(driver.RowsNextResultSet).NextResultSet(); err != nil { //nolint:forcetypeassert // as above
		return r.finish(err)
	}
	r.readColumns()
	return nil
}

// close reads the answers of any statements that follow. It is not needed after an error.
func (r *result) close() error {
	r.conn.socket.allowance = math.MaxInt
	return r.finish(r.rows.Close())
}

func (r *result) finish(err error) error {
	err = r.conn.end(err)
	if r.prepared != nil && !r.conn.broken {
		_ = r.conn.end(r.prepared.Close())
	}
	return err
}

// advance reads the next row, and reports whether there was one.
func (r *result) advance() (bool, error) {
	r.conn.socket.allowance = r.maxRow
	err := r.rows.Next(r.values)
	if errors.Is(err, io.EOF) {
		return false, nil
	} else if err != nil {
		return false, r.finish(err)
	}
	return true, nil
}

// row converts the current row. The cells are valid until the next one is read.
func (r *result) row() ([]engine.Cell, error) {
	r.numbers = r.numbers[:0]
	for i, value := range r.values {
		column, start := &r.columns[i], len(r.numbers)
		switch v := value.(type) {
		case nil:
			r.cells[i] = engine.Cell{}
			continue
		case []byte:
			if !column.isBit {
				r.cells[i] = engine.Cell{Kind: column.kind, Bytes: v[:min(len(v), r.maxCell)], Cut: len(v) > r.maxCell}
				continue
			}
			if err := r.appendBit(column.name, v); err != nil {
				return nil, err
			}
		case int64:
			r.numbers = strconv.AppendInt(r.numbers, v, 10)
		case float32:
			r.numbers = appendFloat(r.numbers, float64(v), 32)
		case float64:
			r.numbers = appendFloat(r.numbers, v, 64)
		default:
			return nil, fmt.Errorf("the driver gave a %T", value)
		}
		r.cells[i] = engine.Cell{Kind: column.kind, Bytes: slices.Clip(r.numbers[start:])}
	}
	return r.cells, nil
}

func (r *result) appendBit(column string, value []byte) error {
	if r.isDigits != nil && !slices.ContainsFunc(value, func(b byte) bool { return b < '0' || b > '9' }) {
		if isDigits, err := r.isDigits(column, value); isDigits || err != nil {
			r.numbers = append(r.numbers, value...)
			return err
		}
	}
	var number uint64
	for _, b := range value {
		number = number<<8 | uint64(b)
	}
	r.numbers = strconv.AppendUint(r.numbers, number, 10)
	return nil
}

// appendFloat uses an exponent about where the server would.
func appendFloat(to []byte, value float64, width int) []byte {
	format := byte('f')
	if size := math.Abs(value); size >= 1e15 || size != 0 && size < 1e-15 {
		format = 'e'
	}
	return strconv.AppendFloat(to, value, format, -1, width)
}

// all reads the rest of the current statement's rows.
func (r *result) all() ([][]string, error) {
	var rows engine.Strings
	for {
		if found, err := r.advance(); !found {
			return rows.Rows, err
		}
		cells, err := r.row()
		if err != nil {
			return nil, err
		}
		rows.Row(cells)
	}
}
