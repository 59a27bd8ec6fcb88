package mssql

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	driver "github.com/microsoft/go-mssqldb"

	"drawbridge/backend/engine"
)

// format is how a result's column is written as text.
type format struct {
	sqlType string
	layout  string // of a date or time
}

func formats(set *resultSet) []format {
	all := make([]format, len(set.values))
	for i := range all {
		fraction := ""
		if _, scale, _ := set.ColumnTypePrecisionScale(i); scale > 0 {
			fraction = "." + strings.Repeat("0", int(scale))
		}
		all[i].sqlType = set.ColumnTypeDatabaseTypeName(i)
		switch all[i].sqlType {
		case "DATE":
			all[i].layout = time.DateOnly
		case "TIME":
			all[i].layout = time.TimeOnly + fraction
		case "SMALLDATETIME":
			all[i].layout = time.DateTime
		case "DATETIME":
			all[i].layout = time.DateTime + ".000"
		case "DATETIME2":
			all[i].layout = time.DateTime + fraction
		case "DATETIMEOFFSET":
			all[i].layout = time.DateTime + fraction + " -07:00"
		}
	}
	return all
}

// streamRows hands a result to a sink. It returns the number of rows offered, and whether that was all of them.
func streamRows(set *resultSet, sink engine.Sink, maxCell int) (count int, all bool) {
	names := set.Columns()
	columns := formats(set)
	if len(names) == 1 && isDocument(names[0]) {
		return streamDocument(set, sink, maxCell)
	}
	sink.Columns(names)
	cells := make([]engine.Cell, len(names))
	for set.next() {
		for i, value := range set.values {
			cell := &cells[i]
			cell.Kind, cell.Bytes = columns[i].encode(cell.Bytes[:0], value)
			cell.Cut = maxCell > 0 && len(cell.Bytes) > maxCell
			if cell.Cut {
				cell.Bytes = cell.Bytes[:maxCell]
			}
		}
		count++
		if !sink.Row(cells) {
			return count, false
		}
	}
	return count, true
}

// isDocument knows the names that the server gives to the column of FOR JSON and FOR XML.
func isDocument(column string) bool {
	return strings.HasPrefix(column, "JSON_F52E2B61-") || strings.HasPrefix(column, "XML_F52E2B61-")
}

// streamDocument joins the pieces in which the server sends the one value of FOR JSON or FOR XML.
func streamDocument(set *resultSet, sink engine.Sink, maxCell int) (count int, all bool) {
	name, cell := "xml", engine.Cell{Kind: engine.TextCell}
	if strings.HasPrefix(set.Columns()[0], "JSON") {
		name, cell.Kind = "json", engine.JSONCell
	}
	for !cell.Cut && set.next() {
		piece, _ := set.values[0].(string)
		cell.Bytes = append(cell.Bytes, piece...)
		if maxCell > 0 && len(cell.Bytes) > maxCell {
			cell.Bytes, cell.Cut = cell.Bytes[:maxCell], true
		}
	}
	sink.Columns([]string{name})
	if len(cell.Bytes) == 0 {
		return 0, true
	}
	sink.Row([]engine.Cell{cell})
	return 1, !cell.Cut
}

func (f format) encode(out []byte, value any) (engine.CellKind, []byte) {
	switch value := value.(type) {
	case nil:
		return engine.NullCell, out
	case string:
		return engine.TextCell, append(out, value...)
	case int64:
		return engine.IntegerCell, strconv.AppendInt(out, value, 10)
	case bool:
		return engine.BoolCell, strconv.AppendBool(out, value)
	case float64:
		return engine.FloatCell, f.float(out, value)
	case time.Time:
		return engine.TextCell, f.time(out, value)
	case []byte:
		return f.bytes(out, value)
	}
	return engine.TextCell, fmt.Append(out, value)
}

func (f format) float(out []byte, value float64) []byte {
	bits, notation := 64, byte('f')
	if f.sqlType == "REAL" {
		bits = 32
	}
	if size := math.Abs(value); size != 0 && (size < 1e-6 || size >= 1e21) {
		notation = 'e'
	}
	return strconv.AppendFloat(out, value, notation, -1, bits)
}

func (f format) time(out []byte, value time.Time) []byte {
	switch {
	case f.sqlType == "DATETIME":
		return value.Round(time.Millisecond).AppendFormat(out, f.layout) // it counts in 300ths of a second
	case f.layout != "":
		return value.AppendFormat(out, f.layout)
	case value.Location() == time.UTC: // in a sql_variant
		return value.AppendFormat(out, time.DateTime+".9999999")
	}
	return value.AppendFormat(out, time.DateTime+".9999999 -07:00")
}

func (f format) bytes(out, value []byte) (engine.CellKind, []byte) {
	switch f.sqlType {
	case "DECIMAL", "MONEY", "SMALLMONEY":
		return engine.TextCell, append(out, value...)
	case "UNIQUEIDENTIFIER":
		var id driver.UniqueIdentifier // which puts the swapped groups right
		if id.Scan(value) == nil {
			return engine.TextCell, append(out, id.String()...)
		}
	case "SQL_VARIANT":
		// The driver does not say what a variant holds, and gives a decimal as the bytes of its text.
		if len(value) > 0 && strings.Trim(string(value), "-.0123456789") == "" {
			return engine.TextCell, append(out, value...)
		}
	}
	return engine.BinaryCell, append(out, value...)
}
