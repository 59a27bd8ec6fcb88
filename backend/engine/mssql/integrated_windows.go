package mssql

import "github.com/microsoft/go-mssqldb/msdsn"

// integrate signs in as the Windows user who runs this process.
func integrate(settings *msdsn.Config) {
	settings.User, settings.Parameters["authenticator"] = "", "winsspi"
}
