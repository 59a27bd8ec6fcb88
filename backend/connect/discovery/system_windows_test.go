package discovery

import (
	"crypto/rand"
	"strings"
	"testing"

	"golang.org/x/sys/windows/registry"
)

// set makes a key and those above it, all of which go when the test ends. It needs an administrator, or Wine.
func (h hive) set(t *testing.T, path string, values map[string]any) {
	t.Helper()
	key := h.root
	for name := range strings.SplitSeq(h.software+`\`+path, `\`) {
		parent := key
		child, existed, err := registry.CreateKey(parent, name, registry.ALL_ACCESS|h.view)
		if err != nil {
			t.Fatal(err)
		}
		key = child
		t.Cleanup(func() {
			if !existed {
				_ = registry.DeleteKey(child, "")
			}
			_ = child.Close()
		})
	}
	for name, value := range values {
		var err error
		if text, isText := value.(string); isText {
			err = key.SetStringValue(name, text)
		} else {
			err = key.SetDWordValue(name, uint32(value.(int)))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestRegistry(t *testing.T) {
	software := `SOFTWARE\DrawbridgeTest` + rand.Text()
	wide, narrow := hive{registry.LOCAL_MACHINE, software, registry.WOW64_64KEY}, hive{
		registry.LOCAL_MACHINE, software, registry.WOW64_32KEY,
	}
	user := hive{registry.CURRENT_USER, software, 0}
	wantFound(t, unhurried(t, registrySources(software)...))

	const product, tcp = `Microsoft\Microsoft SQL Server\`, `\MSSQLServer\SuperSocketNetLib\Tcp`
	wide.set(t, product+`Instance Names\SQL`, map[string]any{
		"MSSQLSERVER": "MSSQL16.MSSQLSERVER", "OFF": "MSSQL16.OFF",
	})
	wide.set(t, product+`MSSQL16.MSSQLSERVER`+tcp+`\IPAll`,
		map[string]any{"TcpPort": "1500, 1501", "TcpDynamicPorts": ""})
	wide.set(t, product+`MSSQL16.OFF`+tcp, map[string]any{"Enabled": 0})
	wide.set(t, product+`MSSQL16.OFF`+tcp+`\IPAll`, map[string]any{"TcpPort": "", "TcpDynamicPorts": "0"})
	narrow.set(t, product+`Instance Names\SQL`, map[string]any{"SQLEXPRESS": "MSSQL12.SQLEXPRESS"})
	narrow.set(t, product+`MSSQL12.SQLEXPRESS`+tcp+`\IPAll`, map[string]any{"TcpPort": "", "TcpDynamicPorts": "49712"})
	if len(wide.values(product+`Instance Names\SQL`)) != 2 {
		t.Fatal("the two views are one here, so this test would not tell them apart")
	}

	narrow.set(t, `ODBC\ODBC.INI\ODBC Data Sources`, map[string]any{
		"crm": "MySQL ODBC 8.0 Unicode Driver", "sheet": "Microsoft Excel Driver",
	})
	narrow.set(t, `ODBC\ODBC.INI\crm`, map[string]any{"SERVER": "db", "PORT": 3307, "UID": "app", "PWD": "hunter2"})
	user.set(t, `ODBC\ODBC.INI\ODBC Data Sources`, map[string]any{"hr": "SQL Server"})
	user.set(t, `ODBC\ODBC.INI\hr`, map[string]any{
		"Server": `(local)\ONE`, "Database": "hr", "Trusted_Connection": "Yes",
	})

	wantFound(t, unhurried(t, registrySources(software)...),
		"MSSQLSERVER sqlserver://localhost:1500 MSSQL16.MSSQLSERVER",
		"SQLEXPRESS sqlserver://localhost:49712 MSSQL12.SQLEXPRESS, dynamic port",
		"OFF sqlserver://localhost?instance=OFF MSSQL16.OFF, TCP/IP is turned off",
		"crm mysql://app@db:3307 MySQL ODBC 8.0 Unicode Driver",
		"hr sqlserver://localhost/hr?instance=ONE&authentication=integrated SQL Server")
}
