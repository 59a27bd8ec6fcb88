package postgres

import (
	"regexp"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// handshakeOptions are for the driver. Each other option is a setting of the server's.
var handshakeOptions = []engine.Option{
	{Name: "channel_binding", Check: engine.OneOf("disable", "prefer", "require")},
	{Name: "require_auth"},
	{Name: "krbsrvname", Aliases: []string{"kerberos server name", "kerberos service name"}},
	{Name: "krbspn"},
	{
		Name:  "target_session_attrs",
		Check: engine.OneOf("any", "read-write", "read-only", "primary", "standby", "prefer-standby"),
	},
	{Name: "sslnegotiation", Check: engine.OneOf("postgres")},
	{Name: "gssencmode", Check: engine.OneOf("disable", "prefer")},
	{Name: "sslsni", Check: engine.OneOf("1")},
	{Name: "sslcompression", Check: engine.OneOf("0")},
}

var options = append([]engine.Option{
	{Name: "options", Expand: parseCommandLine},
	{Name: "search_path", Aliases: []string{"schema", "current schema"}},
	{Name: "application_name", Aliases: []string{"fallback application name"}},
	{Name: "timezone"},
	{Name: "client_encoding", Aliases: []string{"charset", "encoding"}, Check: checkEncoding},
	engine.Reserved("role", "session_authorization", "session_replication_role", "row_security",
		"default_transaction_read_only", "transaction_read_only", "default_transaction_isolation",
		"standard_conforming_strings", "backslash_quote", "datestyle", "intervalstyle", "extra_float_digits",
		"bytea_output", "statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout",
		"plpgsql.variable_conflict"),
	{Matches: harmlessSettings.MatchString},
	{Foreign: true, Aliases: []string{
		"pgbouncer", "supa", "keepalives", "keepalives idle", "keepalives interval", "keepalives count",
		"prepare threshold", "prepared statements", "statement cache size", "statement cache capacity",
		"prepared statement cache size", "default query exec mode", "binary parameters", "rewrite batched inserts",
		"include error detail", "no reset on close", "max auto prepare", "use libpq compat",
	}},
}, handshakeOptions...)

// harmlessSettings matches an application's own settings, which have a dot in their names, and those of the server
// that change only speed or language.
var harmlessSettings = regexp.MustCompile(`^(\w+(\.\w+)+|enable_\w+|\w+_cost|work_mem|effective_cache_size|` +
	`(join|from)_collapse_limit|max_parallel_workers_per_gather|lc_time|lc_numeric|default_text_search_config)$`)

func checkEncoding(name, value string) (string, error) {
	if engine.PlainName(value) == "unicode" {
		value = "UTF8"
	}
	return engine.OneOf("UTF8")(name, value)
}

// commandLineWord is a word of libpq's "options", in which a backslash escapes the next character.
var (
	commandLineWord = regexp.MustCompile(`(\\.|\S)+`)
	escapedChar     = regexp.MustCompile(`\\(.)`)
)

// parseCommandLine reads "-c name=value", "-cname=value" and "--name=value". As on the server, the last value wins.
func parseCommandLine(text string) (map[string]string, error) {
	settings := map[string]string{}
	for _, word := range commandLineWord.FindAllString(text, -1) {
		if word == "-c" {
			continue
		}
		word = escapedChar.ReplaceAllString(word, "$1")
		name, value, found := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "-c"), "--"), "=")
		if !found || strings.HasPrefix(name, "-") {
			return nil, fault.New(fault.Invalid, "the option \"options\" can hold only settings")
		}
		settings[strings.ToLower(strings.ReplaceAll(name, "-", "_"))] = value
	}
	return settings, nil
}
