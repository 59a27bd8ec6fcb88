package mssql

import (
	"errors"
	"strings"

	driver "github.com/microsoft/go-mssqldb"

	"drawbridge/backend/engine"
)

// Descriptor describes the engine.
var Descriptor = engine.Descriptor{
	Name:        "mssql",
	Title:       "SQL Server",
	Schemes:     []string{"sqlserver", "mssql"},
	DefaultPort: 1433,
	Fields: []engine.FormField{
		engine.HostField, engine.PortField, engine.InstanceField, engine.DatabaseField, engine.UserField,
	},
	SignIns: []engine.SignIn{engine.PasswordSignIn, engine.IntegratedSignIn},
	Options: options,
	Drivers: []string{
		"sqlserver", "sqlclient", "msodbcsql", "sqlncli", "sqlnativeclient", "sqlsrv", "oledbsql", "sqloledb",
		"freetds", "tdsodbc",
	},
	Programs:   []string{"sqlservr"},
	OtherPorts: []int{1431, 1434}, // an internal one, and the administrator's connection
	Diagnose:   diagnose,
	Open:       Open,
}

var options = []engine.Option{
	{Name: "application_name", Aliases: []string{"app name", "app"}},
	{Name: "application_intent", Check: engine.OneOf("ReadOnly", "ReadWrite")},
	{Name: "server_spn"},
	{Name: "workstation_id", Aliases: []string{"wsid"}},
	{Foreign: true, Aliases: []string{
		"multiple active result sets", "mars connection", "multi subnet failover", "packet size", "log",
	}},
}

func wantsReplica(config engine.Config) bool {
	return config.Options["application_intent"] == "ReadOnly"
}

func diagnose(cause error) engine.Refusal {
	if refusal, isRefusal := errors.AsType[driver.Error](cause); isRefusal {
		switch refusal.Number {
		case 4060, 4063:
			return engine.BadDatabase
		case 18452, 18456:
			return engine.BadSignIn
		}
	}
	switch text := cause.Error(); {
	case strings.Contains(text, noEncryption):
		return engine.NoTLS
	case strings.Contains(text, "TLS Handshake failed"):
		return engine.BadHandshake
	}
	return engine.UnknownRefusal
}
