// Package grammar reads PostgreSQL's SQL and PL/pgSQL, and finds the names in them. It does no I/O.
package grammar

import (
	"strconv"
	"strings"

	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// SystemSchema holds the server's own objects.
const SystemSchema = "pg_catalog"

// Syntax is how text divides into tokens.
var Syntax = &sqltext.Syntax{
	NameQuotes: `"`, StringQuotes: "'", DollarQuotes: true, NestedComments: true, LineEnds: "\n\r", Variables: "$",
	Placeholder: func(n int) string { return "$" + strconv.Itoa(n) },
	Standin:     "$1",
}

// MaxName is the length in bytes at which the server cuts a name short.
const MaxName = 63

// BadLength refuses a name that is empty, or that the server would cut short.
func BadLength() error { return fault.New(fault.Invalid, "a name must be 1 to %d bytes long", MaxName) }

// Quote renders one identifier, always in quotes.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
