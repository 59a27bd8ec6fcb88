//go:build !windows

package discovery

import (
	"cmp"
	"os"
	"path/filepath"

	"drawbridge/backend/connect"
)

// systemSources are the files of unixODBC and iODBC.
func systemSources() []Source {
	return []Source{
		ODBCFile(cmp.Or(os.Getenv("ODBCINI"), connect.Absolute("", "~/.odbc.ini"))),
		ODBCFile(filepath.Join(cmp.Or(os.Getenv("ODBCSYSINI"), "/etc"), "odbc.ini")),
		ODBCFile("/usr/local/etc/odbc.ini"),
		ODBCFile("/opt/homebrew/etc/odbc.ini"),
		ODBCFile(connect.Absolute("", "~/Library/ODBC/odbc.ini")),
		ODBCFile("/Library/ODBC/odbc.ini"),
	}
}
