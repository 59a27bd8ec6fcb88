package discovery

import (
	"cmp"
	"context"

	"gopkg.in/ini.v1"

	"drawbridge/backend/connect"
)

// ODBCFile reads the data sources in one odbc.ini.
func ODBCFile(path string) Source {
	return func(_ context.Context, report func(Found)) {
		file, err := ini.LoadSources(ini.LoadOptions{
			InsensitiveKeys: true, SkipUnrecognizableLines: true, IgnoreInlineComment: true, IgnoreContinuation: true,
			KeyValueDelimiters: "=",
		}, path)
		if err != nil {
			return
		}
		drivers := file.Section("ODBC Data Sources")
		for _, section := range file.Sections() {
			setting := func(name string) string { return section.Key(name).Value() }
			reportDSN(report, section.Name(), cmp.Or(setting("driver"), drivers.Key(section.Name()).Value()), setting)
		}
	}
}

// reportDSN never reads a data source's password.
func reportDSN(report func(Found), name, driver string, setting func(name string) string) {
	var draft connect.Draft
	draft.Engine = connect.EngineOfDriver(driver)
	if draft.Engine == "" {
		return
	}
	for _, key := range []string{
		"server", "servername", "socket", "port", "database", "uid", "user", "username", "trusted_connection",
		"sslmode",
	} {
		if value := setting(key); value != "" && (key != "port" || value != "0") && draft.Set(key, value) != nil {
			return
		}
	}
	if connection, _, err := draft.Finish(); err == nil {
		report(found("odbc", name, driver, connection))
	}
}
