package sqlite

import (
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

func bind(stmt *sqlite3.Stmt, args []engine.Value) (err error) {
	count := stmt.BindCount()
	if count > len(args) {
		return fault.New(fault.Invalid, "the statement has a parameter without a value").
			WithHint("Write parameters as :name.")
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
