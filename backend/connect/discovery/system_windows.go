package discovery

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"golang.org/x/sys/windows/registry"

	"drawbridge/backend/connect"
	"drawbridge/backend/storage"
)

func systemSources() []Source { return registrySources(`SOFTWARE`) }

// registrySources read both views, as a 32-bit server or driver is registered apart.
func registrySources(software string) []Source {
	sources := []Source{hive{registry.CURRENT_USER, software, 0}.dataSources}
	for _, view := range []uint32{registry.WOW64_64KEY, registry.WOW64_32KEY} {
		machine := hive{registry.LOCAL_MACHINE, software, view}
		sources = append(sources, machine.sqlServers, machine.dataSources)
	}
	return sources
}

type hive struct {
	root     registry.Key
	software string
	view     uint32
}

// values returns a key's text and number values by name, and nothing for a key that cannot be read.
func (h hive) values(path string) map[string]string {
	key, err := registry.OpenKey(h.root, h.software+`\`+path, registry.QUERY_VALUE|h.view)
	if err != nil {
		return nil
	}
	defer func() { _ = key.Close() }()
	values := map[string]string{}
	names, _ := key.ReadValueNames(0)
	for _, name := range names {
		if text, _, err := key.GetStringValue(name); err == nil {
			values[name] = text
		} else if number, _, err := key.GetIntegerValue(name); err == nil {
			values[name] = strconv.FormatUint(number, 10)
		}
	}
	return values
}

func (h hive) sqlServers(_ context.Context, report func(Found)) {
	const product = `Microsoft\Microsoft SQL Server\`
	for instance, id := range h.values(product + `Instance Names\SQL`) {
		tcp := product + id + `\MSSQLServer\SuperSocketNetLib\Tcp`
		ports := h.values(tcp + `\IPAll`)
		static, dynamic := firstPort(ports["TcpPort"]), firstPort(ports["TcpDynamicPorts"])
		connection := storage.Connection{
			Engine: connect.EngineOfDriver("SQL Server"), Host: "localhost", Port: cmp.Or(static, dynamic),
		}
		detail := id
		switch {
		case h.values(tcp)["Enabled"] == "0":
			detail += ", TCP/IP is turned off"
		case static == 0 && dynamic != 0:
			detail += ", dynamic port"
		}
		if connection.Port == 0 && !strings.EqualFold(instance, "MSSQLSERVER") {
			connection.Instance = instance
		}
		report(found("registry", instance, detail, connection))
	}
}

func firstPort(list string) int {
	first, _, _ := strings.Cut(list, ",")
	port, err := strconv.ParseUint(strings.TrimSpace(first), 10, 16)
	if err != nil {
		return 0
	}
	return int(port)
}

func (h hive) dataSources(_ context.Context, report func(Found)) {
	for name, driver := range h.values(`ODBC\ODBC.INI\ODBC Data Sources`) {
		settings := map[string]string{}
		for key, value := range h.values(`ODBC\ODBC.INI\` + name) {
			settings[strings.ToLower(key)] = value
		}
		reportDSN(report, name, driver, func(key string) string { return settings[key] })
	}
}
