package mysql

import (
	"errors"
	"strings"

	"github.com/go-sql-driver/mysql"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// Descriptor describes the engine.
var Descriptor = engine.Descriptor{
	Name:        "mysql",
	Title:       "MySQL or MariaDB",
	Schemes:     []string{"mysql", "mariadb"},
	DefaultPort: defaultPort,
	Fields:      []engine.FormField{engine.HostField, engine.PortField, engine.DatabaseField, engine.UserField},
	SignIns:     []engine.SignIn{engine.PasswordSignIn},
	Options:     options,
	Drivers:     []string{"mysql", "myodbc", "maria", "maodbc"},
	Programs:    []string{"mysqld", "mariadbd"},
	OtherPorts:  []int{33060, 33062}, // the X protocol, and the administrative interface
	Diagnose:    diagnose,
	Open:        Open,

	DefaultsToOSUser: true,
}

const (
	applicationOption = "application_name"
	collationOption   = "collation"
)

var options = []engine.Option{
	{Name: applicationOption, Aliases: []string{"program name"}, Check: checkApplicationName},
	{Name: collationOption, Aliases: []string{"connection collation"}, Check: checkCollation},
	{
		Name: "charset", Aliases: []string{"character set", "character encoding", "encoding"},
		Check: engine.OneOf("utf8mb4", "utf8", "utf-8"),
	},
	engine.Reserved("sql_mode", "autocommit", "foreign_key_checks", "unique_checks", "sql_select_limit",
		"max_statement_time", "max_execution_time", "lock_wait_timeout", "innodb_lock_wait_timeout", "wait_timeout",
		"transaction_isolation", "tx_isolation", "init_command", "time_zone"),
	{Foreign: true, Aliases: []string{
		"parse time", "loc", "server timezone", "use unicode", "allow public key retrieval", "interpolate params",
		"allow native passwords", "allow user variables", "zero date time behavior", "convert zero datetime",
		"rewrite batched statements", "cache prep stmts", "use server prep stmts", "use legacy datetime code",
		"multi statements", "multiple statements", "allow multi queries", "max allowed packet",
	}},
}

func checkApplicationName(name, value string) (string, error) {
	if strings.Contains(value, ",") { // the driver would take the rest for another attribute
		return "", fault.New(fault.Invalid, "the option %q cannot have a comma", name)
	}
	return value, nil
}

func checkCollation(name, value string) (string, error) {
	value = strings.ToLower(value)
	if !strings.HasPrefix(value, "utf8mb4_") || strings.Trim(value, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return "", fault.New(fault.Invalid, "the option %q must name a collation of utf8mb4, such as utf8mb4_bin", name)
	}
	return value, nil
}

func diagnose(cause error) engine.Refusal {
	if errors.Is(cause, mysql.ErrNoTLS) {
		return engine.NoTLS
	}
	refusal, isRefusal := errors.AsType[*mysql.MySQLError](cause)
	if !isRefusal {
		return engine.UnknownRefusal
	}
	switch refusal.Number {
	case 1044, 1049:
		return engine.BadDatabase
	case 1045, 1130, 1698:
		return engine.BadSignIn
	case 3159:
		return engine.NeedsTLS
	}
	return engine.UnknownRefusal
}
