package connect

import (
	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mssql"
	"drawbridge/backend/engine/mysql"
	"drawbridge/backend/engine/postgres"
	"drawbridge/backend/engine/sqlite"
)

// opener is the one table of engines. It returns nil for a name that it does not know.
func opener(name string) engine.Opener {
	return map[string]engine.Opener{
		// One line for each engine, by the name in store.Connection.Engine.
		"sqlite":   sqlite.Open,
		"mysql":    mysql.Open,
		"postgres": postgres.Open,
		"mssql":    mssql.Open,
	}[name]
}
