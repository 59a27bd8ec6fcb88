package sqlite

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

func bind(stmt *sqlite3.Stmt, args []engine.Value) (err error) {
	count := stmt.BindCount()
	if count > len(args) {
		return fault.New(fault.Invalid, "the statement has a parameter without a value").WithHint("Write parameters as :name.")
	}
	for i := 0; i < count && err == nil; i++ {
		switch value := args[i].(type) {
		case nil:
			err = stmt.BindNull(i + 1)
		case bool:
			err = stmt.BindBool(i+1, value)
		case int64:
			err = stmt.BindInt64(i+1, value)
		case engine.Decimal:
			err = bindDecimal(stmt, i+1, string(value))
		case string:
			err = stmt.BindText(i+1, value)
		case engine.JSON:
			err = stmt.BindText(i+1, string(value))
		case []byte:
			err = stmt.BindBlob(i+1, append([]byte{}, value...)) // nil would be NULL
		default:
			err = fault.New(fault.Invalid, "a value of type %T cannot be bound", value)
		}
	}
	return err
}

// bindDecimal binds a float where one can hold the digits. SQLite has no decimals, so a longer number goes as
// text: a TEXT column keeps it whole, and a numeric one converts it.
func bindDecimal(stmt *sqlite3.Stmt, at int, number string) error {
	const floatDigits = 17
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+strings.TrimRight(fraction, "0"), "-0")
	if value, err := strconv.ParseFloat(number, 64); err == nil && len(digits) <= floatDigits {
		return stmt.BindFloat(at, value)
	}
	return stmt.BindText(at, number)
}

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
	r := &rowReader{stmt: stmt, maxCell: query.MaxCell, names: make([]string, 0, count), columns: make([]resultColumn, 0, count)}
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
			r.cells[i] = engine.Cell{Kind: engine.IntegerCell, Bytes: strconv.AppendInt(column.digits[:0], r.stmt.ColumnInt64(column.index), 10)}
		case sqlite3.FLOAT:
			r.cells[i] = engine.Cell{Kind: engine.FloatCell, Bytes: appendFloat(column.digits[:0], r.stmt.ColumnFloat(column.index))}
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

func isJSONType(declared string) bool {
	return strings.EqualFold(declared, "json") || strings.EqualFold(declared, "jsonb")
}

// affinity is how a column converts what is put into it.
type affinity int

const (
	noAffinity affinity = iota
	textAffinity
	numericAffinity // INTEGER too, which differs only in a CAST
	realAffinity
)

// affinityOf follows "Determination Of Column Affinity" in SQLite's manual.
func affinityOf(declared string) affinity {
	switch declared = fold(declared); {
	case containsAny(declared, "int"):
		return numericAffinity
	case containsAny(declared, "char", "clob", "text"):
		return textAffinity
	case containsAny(declared, "blob") || declared == "" || declared == "any":
		return noAffinity
	case containsAny(declared, "real", "floa", "doub"):
		return realAffinity
	}
	return numericAffinity
}

func classOf(declared string) engine.Class {
	switch declared = fold(declared); {
	case isJSONType(declared):
		return engine.JSONClass
	case containsAny(declared, "uuid", "guid"):
		return engine.UUIDClass
	case containsAny(declared, "blob", "binary", "bytea"):
		return engine.BinaryClass
	case containsAny(declared, "date", "time"):
		return engine.TimeClass
	case affinityOf(declared) == textAffinity:
		return engine.TextClass
	case containsAny(declared, "int", "real", "floa", "doub", "num", "dec", "bool"):
		return engine.NumberClass
	}
	return engine.OtherClass
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
