package connect

import (
	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mssql"
	"drawbridge/backend/engine/mysql"
	"drawbridge/backend/engine/postgres"
	"drawbridge/backend/engine/sqlite"
)

// Engines is the one list of engines, in the order of the window's form. Nobody changes it.
var Engines = []engine.Descriptor{
	postgres.Descriptor,
	mysql.Descriptor,
	mssql.Descriptor,
	sqlite.Descriptor,
}

// Describe returns the descriptor of the engine that a saved connection names. Its Name is empty if there is none.
func Describe(name string) engine.Descriptor {
	return findEngine(func(d engine.Descriptor) bool { return d.Name == name })
}

// FileEngine is the engine that a bare path leads to.
func FileEngine() string { return findEngine(engine.Descriptor.IsFile).Name }

func findEngine(matches func(engine.Descriptor) bool) engine.Descriptor {
	for _, descriptor := range Engines {
		if matches(descriptor) {
			return descriptor
		}
	}
	return engine.Descriptor{}
}
