package gate

import (
	"cmp"

	"drawbridge/backend/connect"
)

// EngineTitle returns an engine's name for people and models, such as "PostgreSQL".
func EngineTitle(name string) string { return cmp.Or(connect.Describe(name).Title, name) }
