package connect

import (
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mssql"
	"drawbridge/backend/engine/mysql"
	"drawbridge/backend/engine/postgres"
	"drawbridge/backend/engine/sqlite"
	"drawbridge/backend/storage"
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

// IsFile reports whether a connection leads to a file, and not to a server.
func IsFile(c *storage.Connection) bool { return Describe(c.Engine).IsFile() }

// EngineNamed returns the engine that a URL's scheme or another program's dialect name stands for, or "".
func EngineNamed(name string) string {
	name, _, _ = strings.Cut(strings.ToLower(name), "+")
	return findEngine(func(d engine.Descriptor) bool { return slices.Contains(d.Schemes, name) }).Name
}

// EngineOfDriver recognises an ODBC driver or an ADO.NET provider by its name. It returns "" for any other.
func EngineOfDriver(driver string) string {
	isPart := func(part string) bool { return strings.Contains(engine.PlainName(driver), part) }
	return findEngine(func(d engine.Descriptor) bool { return slices.ContainsFunc(d.Drivers, isPart) }).Name
}

// EngineOnPort returns the engine that listens on a port by default, or "".
func EngineOnPort(port int) string {
	return findEngine(func(d engine.Descriptor) bool { return port != 0 && d.DefaultPort == port }).Name
}

// Schemes lists the engines for a message, as their URLs start.
func Schemes() string {
	var schemes []string
	for _, descriptor := range Engines {
		schemes = append(schemes, descriptor.Schemes[0])
	}
	return strings.Join(schemes, ", ")
}
