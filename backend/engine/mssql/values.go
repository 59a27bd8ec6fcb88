package mssql

import (
	sqldriver "database/sql/driver"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	driver "github.com/microsoft/go-mssqldb"
	"github.com/shopspring/decimal"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mssql/tsql"
	"drawbridge/backend/fault"
)

// statement is SQL with its parameters. It runs through sp_executesql, so that nothing in it can touch the batch
// around it, and so that we choose the parameters' types.
type statement struct {
	sql          string
	declarations string
	values       []any
	// defines says that it is DDL, after which the catalogue is meant to differ.
	defines bool
}

// bind prepares a statement. The arguments of an INSERT's rows take their types from into, column by column:
// VALUES would otherwise convert all that is given for a column to one type.
func bind(sql string, args []engine.Value, into []*engine.Column) (statement, error) {
	if len(args) > maxArgs {
		return statement{}, fault.New(fault.Refused, "SQL Server takes at most %d values in one statement", maxArgs)
	}
	bound := statement{sql: sql, values: make([]any, len(args))}
	declarations := make([]string, len(args))
	nulls := map[string]string{}
	for i, arg := range args {
		value, sqlType, err := parameter(arg)
		if err != nil {
			return statement{}, err
		}
		if len(into) > 0 && arg != nil {
			sqlType = typeInto(into[i%len(into)], sqlType)
		}
		if arg == nil {
			nulls[placeholder(i+1)] = "NULL" // a parameter has a type, and no type converts to every other
		}
		bound.values[i], declarations[i] = value, placeholder(i+1)+" "+sqlType
	}
	if bound.declarations = strings.Join(declarations, ", "); len(nulls) > 0 {
		bound.sql = tsql.ReplaceVariables(sql, nulls)
	}
	return bound, nil
}

func typeInto(column *engine.Column, own string) string {
	switch base := baseType(column.Type); {
	case column.Class == engine.TextClass:
		return "nvarchar(max)" // a shorter one would cut the value without a word
	case column.Class == engine.NumberClass, column.Class == engine.TimeClass, base == "sql_variant":
		return column.Type
	}
	return own
}

const (
	maxPrecision = 38
	maxExponent  = 400
)

// parameter gives a value the type that its literal would have, so that comparisons keep their indexes.
func parameter(arg engine.Value) (value any, sqlType string, err error) {
	switch arg := arg.(type) {
	case nil:
		return "", "varchar(1)", nil
	case bool:
		return arg, "bit", nil
	case int64:
		if math.MinInt32 <= arg && arg <= math.MaxInt32 {
			return arg, "int", nil
		}
		return arg, "bigint", nil
	case engine.Decimal:
		return decimalParameter(string(arg))
	case engine.JSON:
		return parameter(string(arg))
	case []byte:
		if len(arg) <= 8000 {
			return append([]byte{}, arg...), "varbinary(8000)", nil
		}
		return arg, "varbinary(max)", nil
	case string:
		switch {
		case len(arg) > 4000:
			return arg, "nvarchar(max)", nil
		case strings.ContainsFunc(arg, func(r rune) bool { return r > '~' }):
			return arg, "nvarchar(4000)", nil
		}
		return arg, "varchar(4000)", nil
	}
	return nil, "", fault.New(fault.Invalid, "a value of type %T cannot be bound", arg)
}

func decimalParameter(text string) (value any, sqlType string, err error) {
	number, err := decimal.NewFromString(text)
	if err != nil || number.Exponent() > maxExponent || number.Exponent() < -maxExponent {
		return nil, "", fault.New(fault.Invalid, "%.40s is not a number that SQL Server can hold", text)
	}
	scale := max(-number.Exponent(), 0)
	plain := number.StringFixed(scale)
	precision := max(len(strings.Replace(strings.TrimLeft(plain, "-0"), ".", "", 1)), 1)
	if precision > maxPrecision {
		return parameter(text) // a float takes it as text, and an exact type refuses it
	}
	return plain, fmt.Sprintf("decimal(%d,%d)", precision, scale), nil
}

// call spells the EXEC that runs the statement, and returns the arguments of the batch that holds it.
func (s statement) call() (string, []sqldriver.NamedValue) {
	args := []sqldriver.NamedValue{{Name: "statement", Value: driver.NVarCharMax(s.sql)}}
	call := []string{"EXEC sp_executesql @statement"}
	if len(s.values) > 0 {
		call = append(call, textLiteral(s.declarations))
	}
	for i, value := range s.values {
		name := "v" + strconv.Itoa(i+1)
		args, call = append(args, sqldriver.NamedValue{Name: name, Value: value}), append(call, "@"+name)
	}
	return strings.Join(call, ", ") + ";\n", args
}

// format is how a result's column is spelled.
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
		switch all[i].sqlType = set.ColumnTypeDatabaseTypeName(i); all[i].sqlType {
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

// pour hands a result to a sink. It returns the number of rows offered, and whether that was all of them.
func pour(set *resultSet, sink engine.Sink, maxCell int) (count int, all bool) {
	names, spelling := set.Columns(), formats(set)
	if len(names) == 1 && (strings.HasPrefix(names[0], "JSON_F52E2B61-") || strings.HasPrefix(names[0], "XML_F52E2B61-")) {
		return pourDocument(set, sink, maxCell)
	}
	sink.Columns(names)
	cells := make([]engine.Cell, len(names))
	for set.next() {
		for i, value := range set.values {
			cell := &cells[i]
			cell.Kind, cell.Bytes = spelling[i].encode(cell.Bytes[:0], value)
			if cell.Cut = maxCell > 0 && len(cell.Bytes) > maxCell; cell.Cut {
				cell.Bytes = cell.Bytes[:maxCell]
			}
		}
		if count++; !sink.Row(cells) {
			return count, false
		}
	}
	return count, true
}

// pourDocument joins the pieces in which the server sends the one value of FOR JSON or FOR XML.
func pourDocument(set *resultSet, sink engine.Sink, maxCell int) (count int, all bool) {
	name, cell := "xml", engine.Cell{Kind: engine.TextCell}
	if strings.HasPrefix(set.Columns()[0], "JSON") {
		name, cell.Kind = "json", engine.JSONCell
	}
	for !cell.Cut && set.next() {
		piece, _ := set.values[0].(string)
		if cell.Bytes = append(cell.Bytes, piece...); maxCell > 0 && len(cell.Bytes) > maxCell {
			cell.Bytes, cell.Cut = cell.Bytes[:maxCell], true
		}
	}
	if sink.Columns([]string{name}); len(cell.Bytes) == 0 {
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
		return engine.TextCell, f.moment(out, value)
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

func (f format) moment(out []byte, value time.Time) []byte {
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
