package sqlite

import "drawbridge/backend/engine"

// Descriptor describes the engine.
var Descriptor = engine.Descriptor{
	Name:    "sqlite",
	Title:   "SQLite",
	Schemes: []string{"sqlite", "sqlite3", "file"},
	Fields:  []engine.FormField{engine.FileField},
	SignIns: []engine.SignIn{},
	Options: options,
	Drivers: []string{"sqlite"},
	Open:    Open,
}

var options = []engine.Option{
	{Name: "mode", Check: engine.OneOf("ro", "ReadOnly", "rw", "ReadWrite", "rwc", "ReadWriteCreate")},
	{Name: "foreign_keys", Aliases: []string{"fk"}, Check: engine.OneOf("on", "true", "1")},
	{Foreign: true, Aliases: []string{"version", "cache", "uri", "check same thread", "fail if missing"}},
}
