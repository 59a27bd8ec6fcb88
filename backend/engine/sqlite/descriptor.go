package sqlite

import (
	"strconv"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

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
	{Name: "busy_timeout", Check: checkMilliseconds},
	{Foreign: true, Aliases: []string{"version", "cache", "uri", "check same thread", "fail if missing"}},
}

func isReadOnly(config engine.Config) bool {
	mode := config.Options["mode"]
	return mode == "ro" || mode == "ReadOnly"
}

func checkMilliseconds(name, value string) (string, error) {
	if _, err := strconv.ParseUint(value, 10, 31); err != nil {
		return "", fault.New(fault.Invalid, "the option %q is not a number of milliseconds", name)
	}
	return value, nil
}

// lockWait is how long a transaction waits to begin. It holds no lock meanwhile, so nobody waits for it.
func lockWait(config engine.Config) time.Duration {
	if milliseconds, err := strconv.Atoi(config.Options["busy_timeout"]); err == nil {
		return time.Duration(milliseconds) * time.Millisecond
	}
	return 5 * time.Second
}
