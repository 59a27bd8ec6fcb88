// Package grammar finds the tables and routines that a piece of MySQL's or MariaDB's SQL names. It does no I/O.
package grammar

import (
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// Server is what the reading of a text depends on. Its zero value, for a server that is not known yet, binds the
// fewest names to CTEs.
type Server struct {
	MySQL, MariaDB bool
	// FoldsNames says that the names of tables have no case.
	FoldsNames bool
}

// Syntax is the lexer for the sql_mode that sessions pin.
var Syntax = syntaxUnder("")

// Quote puts an identifier in backticks.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Parse reads one statement, as engine.Dialect describes.
func (s Server) Parse(sql string) (*engine.Statement, error) {
	r, err := s.newReader(sql, "")
	if err != nil {
		return nil, err
	}
	end := r.Find(0, len(r.Tokens), ";")
	if end < len(r.Tokens)-1 {
		return nil, fault.New(fault.Refused, "only one statement can be sent at a time").
			WithHint("Send each statement in a call of its own.")
	}
	kind := r.statement(0, end)
	if r.err != nil {
		return nil, r.err
	}
	needsFence := r.server.MariaDB && r.hasWindowAndSubqueryTest()
	for i := range r.names.Relations {
		r.names.Relations[i].NeedsFence = needsFence
	}
	return &engine.Statement{Kind: kind, Names: r.names}, nil
}
