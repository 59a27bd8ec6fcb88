package mssql

import (
	sqldriver "database/sql/driver"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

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
	types        []string // of the values
	// defines says that it is DDL, after which the catalogue is meant to differ.
	defines bool
}

// bind prepares a statement. The arguments of an INSERT's rows take their types from into, column by column:
// VALUES would otherwise convert all that is given for a column to one type.
func bind(sql string, args []engine.Value, into []*engine.Column) (statement, error) {
	if len(args) > maxArgs {
		return statement{}, fault.New(fault.Refused, "SQL Server takes at most %d values in one statement", maxArgs)
	}
	bound := statement{sql: sql, values: make([]any, len(args)), types: make([]string, len(args))}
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
		bound.values[i], bound.types[i] = value, sqlType
		declarations[i] = placeholder(i+1) + " " + sqlType
	}
	bound.declarations = strings.Join(declarations, ", ")
	if len(nulls) > 0 {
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

// call renders the EXEC that runs the statement, and returns the arguments of the batch that holds it.
func (s statement) call() (string, []sqldriver.NamedValue) {
	args := []sqldriver.NamedValue{{Name: "statement", Value: driver.NVarCharMax(s.withKeyHidden())}}
	call := []string{"EXEC sp_executesql @statement"}
	if len(s.values) > 0 {
		call = append(call, textLiteral(s.declarations))
	}
	for i, value := range s.values {
		name := "v" + strconv.Itoa(i+1)
		args = append(args, sqldriver.NamedValue{Name: name, Value: value})
		call = append(call, "@"+name)
	}
	return strings.Join(call, ", ") + ";\n", args
}

// maskKeyMark stands before the placeholder of a hash mask's key.
const maskKeyMark = "/*mask key*/"

var markedKey = regexp.MustCompile(regexp.QuoteMeta(maskKeyMark) + `@p([1-9]\d{0,3})`)

// withKeyHidden returns the SQL, changed to read a hash mask's key from a table variable. The server writes a
// parameter's value into the plan, which the plan cache and Query Store then show to SQL. It does the same with a
// local variable's under OPTION (RECOMPILE), but never with a table's rows.
func (s statement) withKeyHidden() string {
	const store = "DECLARE %[1]s_copy %[2]s = %[1]s; DECLARE %[1]s_table TABLE (v %[2]s); " +
		"INSERT INTO %[1]s_table VALUES (%[1]s_copy);\n"
	var prelude strings.Builder
	reads := map[string]string{}
	for _, match := range markedKey.FindAllStringSubmatch(s.sql, -1) {
		n, _ := strconv.Atoi(match[1]) // the pattern takes only digits
		if name := placeholder(n); n <= len(s.types) && reads[name] == "" {
			fmt.Fprintf(&prelude, store, name, s.types[n-1])
			reads[name] = "(SELECT v FROM " + name + "_table)"
		}
	}
	if len(reads) == 0 {
		return s.sql
	}
	return prelude.String() + tsql.ReplaceVariables(s.sql, reads)
}
