package sqlite

import (
	"github.com/sqlc-dev/meyer/ast"

	"drawbridge/backend/engine/sqlite/grammar"
)

// The grammar's functions, under the names that the trigger analysis uses.
var (
	namesIn    = grammar.NamesIn
	unreadable = grammar.Unreadable
	identNames = grammar.IdentNames
	setColumns = grammar.SetColumns
)

func parseStored[T ast.Stmt](sql string) (T, error) { return grammar.ParseStored[T](sql) }
